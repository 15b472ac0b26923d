// The part of the CUDA driver API that lapmark uses, opened at run time. The declarations are our
// own, since cuda.h may not be redistributed; tests/test_native_sources.py checks them against it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace lapmark::cuda {

using Status = int;
using Handle = void*;
using DevicePointer = unsigned long long;

constexpr Status kSuccess = 0;
constexpr Status kNoDevice = 100;
constexpr Status kNotReady = 600;
constexpr unsigned kEventDisableTiming = 2;
constexpr unsigned kHostAllocDeviceMap = 2;

// Exact versioned symbols, all of which a CUDA 12.0 driver has.
#define LAPMARK_DRIVER_FUNCTIONS(X)                                                               \
  X(cuInit, unsigned)                                                                             \
  X(cuDriverGetVersion, int*)                                                                     \
  X(cuGetErrorName, Status, const char**)                                                         \
  X(cuGetErrorString, Status, const char**)                                                       \
  X(cuDeviceGetCount, int*)                                                                       \
  X(cuDeviceGet, int*, int)                                                                       \
  X(cuDeviceGetName, char*, int, int)                                                             \
  X(cuDeviceGetUuid_v2, void*, int)                                                               \
  X(cuDeviceGetAttribute, int*, int, int)                                                         \
  X(cuDeviceTotalMem_v2, std::size_t*, int)                                                       \
  X(cuDevicePrimaryCtxGetState, int, unsigned*, int*)                                             \
  X(cuDevicePrimaryCtxRetain, Handle*, int)                                                       \
  X(cuDevicePrimaryCtxRelease_v2, int)                                                            \
  X(cuCtxGetCurrent, Handle*)                                                                     \
  X(cuCtxGetDevice, int*)                                                                         \
  X(cuCtxPushCurrent_v2, Handle)                                                                  \
  X(cuCtxPopCurrent_v2, Handle*)                                                                  \
  X(cuCtxSynchronize, void)                                                                       \
  X(cuStreamGetCtx, Handle, Handle*)                                                              \
  X(cuStreamQuery, Handle)                                                                        \
  X(cuStreamWaitEvent, Handle, Handle, unsigned)                                                  \
  X(cuEventCreate, Handle*, unsigned)                                                             \
  X(cuEventDestroy_v2, Handle)                                                                    \
  X(cuEventRecord, Handle, Handle)                                                                \
  X(cuEventQuery, Handle)                                                                         \
  X(cuEventElapsedTime, float*, Handle, Handle)                                                   \
  X(cuModuleLoadData, Handle*, const void*)                                                       \
  X(cuModuleUnload, Handle)                                                                       \
  X(cuModuleGetFunction, Handle*, Handle, const char*)                                            \
  X(cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    Handle, void**, void**)                                                                       \
  X(cuMemAlloc_v2, DevicePointer*, std::size_t)                                                   \
  X(cuMemFree_v2, DevicePointer)                                                                  \
  X(cuMemHostAlloc, void**, std::size_t, unsigned)                                                \
  X(cuMemHostGetDevicePointer_v2, DevicePointer*, void*, unsigned)                                \
  X(cuMemFreeHost, void*)

// From CUDA 12.5 on; null before.
#define LAPMARK_OPTIONAL_DRIVER_FUNCTIONS(X) \
  X(cuCtxRecordEvent, Handle, Handle)        \
  X(cuCtxWaitEvent, Handle, Handle)

struct Driver {
#define LAPMARK_DECLARE(name, ...) Status (*name)(__VA_ARGS__) = nullptr;
  LAPMARK_DRIVER_FUNCTIONS(LAPMARK_DECLARE)
  LAPMARK_OPTIONAL_DRIVER_FUNCTIONS(LAPMARK_DECLARE)
#undef LAPMARK_DECLARE
};

// This machine has no GPU to use: no driver, or no device.
struct NoGpu : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct DriverError : std::runtime_error {
  DriverError(Status status, const std::string& message)
      : std::runtime_error(message), status(status) {}
  Status status;
};

// Opens and initialises the driver on first use.
const Driver& driver();

// Whether anything in this process has initialised CUDA. Asking does not.
bool is_initialised();

void check(Status status, const char* function);

#define LAPMARK_CALL(function, ...) check(driver().function(__VA_ARGS__), #function)

}  // namespace lapmark::cuda
