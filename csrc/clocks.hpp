// The host's clocks, as integer nanoseconds.
#pragma once

#include <chrono>
#include <cstdint>

#ifdef _WIN32
#define NOMINMAX
#include <windows.h>
#else
#include <time.h>
#endif

namespace lapmark {

// While set, the clocks read these two numbers, wall and CPU, so that tests can script time.
inline const volatile std::int64_t* scripted_clocks = nullptr;

inline std::int64_t wall_ns() {
  if (scripted_clocks) return scripted_clocks[0];
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(now).count();
}

// Of the whole process, or of the calling thread.
inline std::int64_t cpu_ns(bool whole_process) {
  if (scripted_clocks) return scripted_clocks[1];
#ifdef _WIN32
  FILETIME created, exited, kernel, user;
  if (whole_process) {
    GetProcessTimes(GetCurrentProcess(), &created, &exited, &kernel, &user);
  } else {
    GetThreadTimes(GetCurrentThread(), &created, &exited, &kernel, &user);
  }
  const auto ticks = [](FILETIME time) {
    return std::int64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime;
  };
  return (ticks(kernel) + ticks(user)) * 100;
#else
  timespec now{};
  clock_gettime(whole_process ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID, &now);
  return std::int64_t{now.tv_sec} * 1'000'000'000 + now.tv_nsec;
#endif
}

}  // namespace lapmark
