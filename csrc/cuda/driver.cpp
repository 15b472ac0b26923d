#include "cuda/driver.hpp"

#include <chrono>

#include "shared_library.hpp"

namespace lapmark::cuda {
namespace {

#ifdef _WIN32
constexpr const char* kLibrary = "nvcuda.dll";
#else
constexpr const char* kLibrary = "libcuda.so.1";
#endif
constexpr Status kStubLibrary = 34;

[[noreturn]] void fail(const Driver& api, Status status, const char* function) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  api.cuGetErrorName(status, &name);
  api.cuGetErrorString(status, &meaning);
  throw DriverError(status, std::string(function) + " failed with " +
                                (name ? name : std::to_string(status)) + ": " +
                                (meaning ? meaning : "unknown error"));
}

Driver open_driver() {
  void* library = open_library(kLibrary);
  if (!library) throw NoGpu(std::string("no NVIDIA driver (") + kLibrary + " was not found)");
  Driver api;
#define LAPMARK_BIND(name, ...)                                                               \
  if (!bind_symbol(api.name, library, #name)) {                                               \
    throw NoGpu("the NVIDIA driver lacks " #name "; lapmark needs one for CUDA 12 or later"); \
  }
  LAPMARK_DRIVER_FUNCTIONS(LAPMARK_BIND)
#define LAPMARK_BIND_OPTIONAL(name, ...) bind_symbol(api.name, library, #name);
  LAPMARK_OPTIONAL_DRIVER_FUNCTIONS(LAPMARK_BIND_OPTIONAL)
  const Status status = api.cuInit(0);
  if (status == kNoDevice) throw NoGpu("no CUDA device is visible");
  if (status == kStubLibrary) throw NoGpu("no NVIDIA driver (only the toolkit's stub was found)");
  if (status != kSuccess) fail(api, status, "cuInit");
  return api;
}

}  // namespace

const Driver& driver() {
  static const Driver api = open_driver();
  return api;
}

bool is_initialised() {
  static Status (*get_current)(Handle*) = nullptr;
  if (!get_current) {
    // Looking searches the loader's path. CUDA takes far longer to start than this answer is kept.
    static std::chrono::steady_clock::time_point next_look;
    const auto now = std::chrono::steady_clock::now();
    if (now < next_look) return false;
    next_look = now + std::chrono::milliseconds(5);
    void* library = loaded_library(kLibrary);
    if (!library || !bind_symbol(get_current, library, "cuCtxGetCurrent")) return false;
  }
  Handle current = nullptr;
  return get_current(&current) == kSuccess;
}

void check(Status status, const char* function) {
  if (status != kSuccess) fail(driver(), status, function);
}

}  // namespace lapmark::cuda
