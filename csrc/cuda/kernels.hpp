// The host's side of kernels.cu.
#pragma once

#include <atomic>
#include <cstring>

#include "cuda/context.hpp"

namespace lapmark::cuda {

inline constexpr char kPtx[] =
#include "kernels_ptx.inc"
    ;

// Every function is looked up at once: under lazy loading a later first use could wait for the GPU.
class Kernels : public Owned<Handle, &Driver::cuModuleUnload> {
 public:
  explicit Kernels(std::shared_ptr<Context> context)
      : Owned(std::move(context),
              [](Handle* module) { LAPMARK_CALL(cuModuleLoadData, module, kPtx); }),
        block(function("lapmark_block")),
        flush(function("lapmark_flush")),
        empty(function("lapmark_empty")) {}

  template <typename... Arguments>
  void launch(Handle kernel, unsigned blocks, unsigned threads, Handle stream,
              Arguments... arguments) const {
    const Current current = enter();
    void* pointers[] = {&arguments..., nullptr};
    LAPMARK_CALL(cuLaunchKernel, kernel, blocks, 1, 1, threads, 1, 1, 0, stream, pointers, nullptr);
  }

  const Handle block, flush, empty;

 private:
  Handle function(const char* name) const {
    const Current current = enter();
    Handle found = nullptr;
    LAPMARK_CALL(cuModuleGetFunction, &found, get(), name);
    return found;
  }
};

// Holds a stream with a kernel that spins until it is released or its time is up. Each hold has a
// ticket, and tickets only grow, so a new hold cannot erase a release that a kernel has yet to see.
class Blocker {
 public:
  using Ticket = unsigned long long;

  explicit Blocker(std::shared_ptr<Kernels> kernels)
      : kernels_(std::move(kernels)), memory_(kernels_->context(), [](void** memory) {
          LAPMARK_CALL(cuMemHostAlloc, memory, kSlots * sizeof(Slot), kHostAllocDeviceMap);
          std::memset(*memory, 0, kSlots * sizeof(Slot));
        }) {
    const Current current = memory_.enter();
    LAPMARK_CALL(cuMemHostGetDevicePointer_v2, &on_device_, memory_.get(), 0);
  }

  // Separate from `hold`, so that the caller has the ticket whatever interrupts the launch.
  Ticket new_ticket() { return ++last_ticket_; }

  void hold(Ticket ticket, Handle stream, double timeout_seconds) {
    const DevicePointer slot = on_device_ + ticket % kSlots * sizeof(Slot);
    const auto timeout_ns = static_cast<unsigned long long>(timeout_seconds * 1e9);
    kernels_->launch(kernels_->block, 1, 1, stream, slot, ticket, timeout_ns);
  }

  void release(Ticket ticket) {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (slot_of(ticket).released < ticket) slot_of(ticket).released = ticket;
  }

  bool timed_out(Ticket ticket) const { return slot_of(ticket).timed_out >= ticket; }

 private:
  struct Slot {
    Ticket released, timed_out;
  };
  static constexpr std::size_t kSlots = 4096;  // More than a launch queue holds.

  volatile Slot& slot_of(Ticket ticket) const {
    return static_cast<Slot*>(memory_.get())[ticket % kSlots];
  }

  std::shared_ptr<Kernels> kernels_;
  Owned<void*, &Driver::cuMemFreeHost> memory_;
  DevicePointer on_device_ = 0;
  Ticket last_ticket_ = 0;
};

// Evicts the L2 cache by reading a buffer. Writing one would leave dirty lines, which the kernel
// under test would then pay to write back.
class CacheFlusher {
 public:
  CacheFlusher(std::shared_ptr<Kernels> kernels, std::size_t bytes, unsigned blocks)
      : kernels_(std::move(kernels)),
        buffer_(kernels_->context(),
                [bytes](DevicePointer* buffer) { LAPMARK_CALL(cuMemAlloc_v2, buffer, bytes); }),
        vectors_(bytes / 16),
        blocks_(blocks) {}

  void flush(Handle stream) const {
    kernels_->launch(kernels_->flush, blocks_, 256, stream, buffer_.get(), vectors_);
  }

 private:
  std::shared_ptr<Kernels> kernels_;
  Owned<DevicePointer, &Driver::cuMemFree_v2> buffer_;
  unsigned long long vectors_;
  unsigned blocks_;
};

}  // namespace lapmark::cuda
