#include "allocations.hpp"

#include <Python.h>

#include <optional>
#include <stdexcept>
#include <utility>

namespace lapmark {
namespace {

// These two domains are only called with the GIL held, so plain integers will do.
constexpr PyMemAllocatorDomain kDomains[] = {PYMEM_DOMAIN_MEM, PYMEM_DOMAIN_OBJ};
PyMemAllocatorEx originals[2];
bool hooked = false;
std::int64_t total = 0;
int counting_threads = 0;
// Empty on a thread that has no loop of its own, such as a pool's: it counts while any loop does.
thread_local std::optional<bool> counting;

PyMemAllocatorEx& counted(void* original) {
  total += counting.value_or(counting_threads > 0);
  return *static_cast<PyMemAllocatorEx*>(original);
}

void* allocate(void* original, size_t bytes) {
  PyMemAllocatorEx& next = counted(original);
  return next.malloc(next.ctx, bytes);
}

void* allocate_zeroed(void* original, size_t count, size_t size) {
  PyMemAllocatorEx& next = counted(original);
  return next.calloc(next.ctx, count, size);
}

void* reallocate(void* original, void* block, size_t bytes) {
  PyMemAllocatorEx& next = counted(original);
  return next.realloc(next.ctx, block, bytes);
}

void release(void* original, void* block) {
  auto& next = *static_cast<PyMemAllocatorEx*>(original);
  next.free(next.ctx, block);
}

}  // namespace

void hook_allocators() {
  if (std::exchange(hooked, true)) throw std::logic_error("allocations are being counted already");
  total = 0;
  for (int i = 0; i < 2; ++i) {
    PyMem_GetAllocator(kDomains[i], &originals[i]);
    PyMemAllocatorEx hook = {&originals[i], allocate, allocate_zeroed, reallocate, release};
    PyMem_SetAllocator(kDomains[i], &hook);
  }
}

void count_allocations(bool enabled) {
  counting_threads += enabled - counting.value_or(false);
  counting = enabled;
}

std::int64_t unhook_allocators() {
  if (std::exchange(hooked, false)) {
    for (int i = 0; i < 2; ++i) PyMem_SetAllocator(kDomains[i], &originals[i]);
  }
  return total;
}

}  // namespace lapmark
