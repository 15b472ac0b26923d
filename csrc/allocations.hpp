// Counts calls of Python's allocators. tracemalloc knows only the blocks that are still alive.
#pragma once

#include <cstdint>

namespace lapmark {

// Hooks stack: whoever hooks the allocators later, such as tracemalloc, must unhook first.
void hook_allocators();
// Starts or stops counting on the calling thread.
void count_allocations(bool enabled);
// The number of allocations counted since hooking.
std::int64_t unhook_allocators();

}  // namespace lapmark
