// A device's primary context, which is the one that CuPy, PyTorch and JAX use.
#pragma once

#include <memory>

#include "cuda/driver.hpp"

namespace lapmark::cuda {

inline int device_at(int index) {
  int device = 0;
  LAPMARK_CALL(cuDeviceGet, &device, index);
  return device;
}

// Makes a context current for a scope, and restores the caller's afterwards.
class Current {
 public:
  explicit Current(Handle context) {
    Handle current = nullptr;
    LAPMARK_CALL(cuCtxGetCurrent, &current);
    if (current == context) return;
    LAPMARK_CALL(cuCtxPushCurrent_v2, context);
    pushed_ = true;
  }
  Current(const Current&) = delete;
  ~Current() {
    Handle popped = nullptr;
    if (pushed_) driver().cuCtxPopCurrent_v2(&popped);
  }

 private:
  bool pushed_ = false;
};

class Context {
 public:
  explicit Context(int index) : device_(device_at(index)) {
    LAPMARK_CALL(cuDevicePrimaryCtxRetain, &handle_, device_);
  }
  Context(const Context&) = delete;
  ~Context() { driver().cuDevicePrimaryCtxRelease_v2(device_); }

  Handle handle() const { return handle_; }

  void push() const { LAPMARK_CALL(cuCtxPushCurrent_v2, handle_); }

  void pop() const {
    Handle popped = nullptr;
    LAPMARK_CALL(cuCtxPopCurrent_v2, &popped);
  }

  void synchronize() const {
    const Current current(handle_);
    check(driver().cuCtxSynchronize(), "cuCtxSynchronize");
  }

  bool is_idle(Handle stream) const {
    const Current current(handle_);
    const Status status = driver().cuStreamQuery(stream);
    if (status != kNotReady) check(status, "cuStreamQuery");
    return status == kSuccess;
  }

 private:
  int device_;
  Handle handle_ = nullptr;
};

// The sole owner of one resource. It keeps the context alive for as long as the resource.
template <typename Value, Status (*Driver::*destroy)(Value)>
class Owned {
 public:
  // `create` fills in the value, with the context current.
  template <typename Create>
  Owned(std::shared_ptr<Context> context, Create create) : context_(std::move(context)) {
    const Current current = enter();
    create(&value_);
  }
  Owned(const Owned&) = delete;
  ~Owned() {
    // Failures have no remedy here: at exit, or after a sticky error, every call fails.
    Handle popped = nullptr;
    const bool pushed = driver().cuCtxPushCurrent_v2(context_->handle()) == kSuccess;
    (driver().*destroy)(value_);
    if (pushed) driver().cuCtxPopCurrent_v2(&popped);
  }

  Value get() const { return value_; }
  const std::shared_ptr<Context>& context() const { return context_; }
  Current enter() const { return Current(context_->handle()); }

 private:
  std::shared_ptr<Context> context_;
  Value value_{};
};

}  // namespace lapmark::cuda
