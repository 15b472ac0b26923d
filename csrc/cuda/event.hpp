#pragma once

#include <chrono>

#include "cuda/context.hpp"

namespace lapmark::cuda {

class Event : Owned<Handle, &Driver::cuEventDestroy_v2> {
 public:
  Event(std::shared_ptr<Context> context, bool timed)
      : Owned(std::move(context), [timed](Handle* event) {
          LAPMARK_CALL(cuEventCreate, event, timed ? 0 : kEventDisableTiming);
        }) {}

  void record(Handle stream) {
    const Current current = enter();
    LAPMARK_CALL(cuEventRecord, get(), stream);
  }

  // Later work on `stream` waits for this event.
  void precede(Handle stream) {
    const Current current = enter();
    LAPMARK_CALL(cuStreamWaitEvent, stream, get(), 0);
  }

  // Completes after all work queued so far on any stream. Its own timestamp is unreliable.
  void record_all_streams() {
    require_context_events();
    LAPMARK_CALL(cuCtxRecordEvent, context()->handle(), get());
  }

  // Later work on every stream, even one not yet created, waits for this event.
  void precede_all_streams() {
    require_context_events();
    LAPMARK_CALL(cuCtxWaitEvent, context()->handle(), get());
  }

  // Polls, as the driver's own wait does, but gives up after a while so that Ctrl-C is seen.
  bool completes_within(double seconds) const {
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + std::chrono::duration<double>(seconds);
    const Current current = enter();
    Status status = driver().cuEventQuery(get());
    while (status == kNotReady && Clock::now() < deadline) status = driver().cuEventQuery(get());
    if (status != kNotReady) check(status, "cuEventQuery");
    return status == kSuccess;
  }

  double seconds_since(const Event& start) const {
    const Current current = enter();
    float milliseconds = 0;
    LAPMARK_CALL(cuEventElapsedTime, &milliseconds, start.get(), get());
    return milliseconds / 1e3;
  }

 private:
  static void require_context_events() {
    if (!driver().cuCtxRecordEvent || !driver().cuCtxWaitEvent) {
      throw std::runtime_error("context-wide events need a driver for CUDA 12.5 or later");
    }
  }
};

}  // namespace lapmark::cuda
