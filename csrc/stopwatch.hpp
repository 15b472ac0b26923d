// Real and CPU time, summed over spans.
#pragma once

#include <algorithm>
#include <cstdint>

#include "clocks.hpp"

namespace lapmark {

// The CPU clock is a system call, ten times dearer than the wall clock. So the wall clock is read
// innermost, and each CPU read is timed by it and taken off. All zeros is a valid, stopped watch.
struct Stopwatch {
  std::int64_t real_ns;
  std::int64_t cpu_total_ns;
  bool whole_process;

  void start() {
    const std::int64_t before = wall_ns();
    cpu_started_ = cpu_ns(whole_process);
    real_started_ = wall_ns();
    start_read_ns_ = real_started_ - before;
  }

  void stop() {
    const std::int64_t stopped = wall_ns();
    const std::int64_t cpu_stopped = cpu_ns(whole_process);
    const std::int64_t stop_read_ns = wall_ns() - stopped;
    real_ns += stopped - real_started_;
    // About half of each read falls inside the span.
    cpu_total_ns +=
        cpu_stopped - cpu_started_ - (cost_of(start_read_ns_) + cost_of(stop_read_ns)) / 2;
  }

  std::int64_t real_started_;
  std::int64_t cpu_started_;
  std::int64_t start_read_ns_;

 private:
  // A read that was pre-empted took long without using the CPU: charge the cheapest one instead.
  std::int64_t cost_of(std::int64_t read_ns) const {
    static std::int64_t cheapest_by_clock[2] = {0, 0};  // Guarded by the GIL.
    std::int64_t& cheapest = cheapest_by_clock[whole_process];
    if (read_ns <= 0) return 0;
    cheapest = cheapest ? std::min(cheapest, read_ns) : read_ns;
    return read_ns > 4 * cheapest ? cheapest : read_ns;
  }
};

}  // namespace lapmark
