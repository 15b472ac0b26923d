#pragma once

#include <cstdint>

namespace lapmark {

// Opens a stopped Linux perf event for the calling thread. A file descriptor, or -1 with errno set.
// Reading it gives three 64-bit numbers: the count, the time enabled and the time running.
int open_perf_event(std::uint32_t type, std::uint64_t config, bool count_kernel);

// Starts or stops the event.
void enable_perf_event(int descriptor, bool enabled);

}  // namespace lapmark
