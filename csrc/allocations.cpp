#include "allocations.hpp"

#include <Python.h>

#include <stdexcept>

namespace lapmark {
namespace {

// These two domains are only called with the GIL held, so plain integers will do.
constexpr PyMemAllocatorDomain kDomains[] = {PYMEM_DOMAIN_MEM, PYMEM_DOMAIN_OBJ};
PyMemAllocatorEx originals[2];
bool hooked = false;
bool counting = false;
std::pair<std::int64_t, std::int64_t> totals;

PyMemAllocatorEx& counted(void* original, size_t bytes) {
  if (counting) {
    totals.first += 1;
    totals.second += static_cast<std::int64_t>(bytes);
  }
  return *static_cast<PyMemAllocatorEx*>(original);
}

void* allocate(void* original, size_t bytes) {
  PyMemAllocatorEx& next = counted(original, bytes);
  return next.malloc(next.ctx, bytes);
}

void* allocate_zeroed(void* original, size_t count, size_t size) {
  PyMemAllocatorEx& next = counted(original, count * size);
  return next.calloc(next.ctx, count, size);
}

void* reallocate(void* original, void* block, size_t bytes) {
  PyMemAllocatorEx& next = counted(original, bytes);
  return next.realloc(next.ctx, block, bytes);
}

void release(void* original, void* block) {
  auto& next = *static_cast<PyMemAllocatorEx*>(original);
  next.free(next.ctx, block);
}

}  // namespace

void hook_allocators() {
  if (std::exchange(hooked, true)) throw std::logic_error("allocations are being counted already");
  totals = {};
  for (int i = 0; i < 2; ++i) {
    PyMem_GetAllocator(kDomains[i], &originals[i]);
    PyMemAllocatorEx hook = {&originals[i], allocate, allocate_zeroed, reallocate, release};
    PyMem_SetAllocator(kDomains[i], &hook);
  }
}

void count_allocations(bool enabled) { counting = enabled; }

std::pair<std::int64_t, std::int64_t> unhook_allocators() {
  counting = false;
  if (std::exchange(hooked, false)) {
    for (int i = 0; i < 2; ++i) PyMem_SetAllocator(kDomains[i], &originals[i]);
  }
  return totals;
}

}  // namespace lapmark
