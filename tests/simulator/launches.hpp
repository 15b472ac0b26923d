// What the simulated driver tells the simulated CUPTI.
#pragma once

#include <cstdint>

struct Launch {
  const char* name;  // "copy" and "memset" stand for those, and all else for a kernel.
  std::int64_t called, start, end, bytes_read;
  std::uint32_t device, stream, thread;
};

extern "C" {
// The oldest launch made while the setting `tracing` was on. Its times are zero if it has not
// ended.
bool sim_take_launch(Launch* launch);
std::int64_t sim_now();
long sim_get(const char* name);
void sim_set(const char* name, long value);
}
