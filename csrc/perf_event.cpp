#include "perf_event.hpp"

#include <cerrno>

#ifdef __linux__
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int lapmark::open_perf_event(std::uint32_t type, std::uint64_t config, bool count_kernel) {
  perf_event_attr event{};
  event.size = sizeof event;
  event.type = type;
  event.config = config;
  event.disabled = 1;
  event.exclude_kernel = !count_kernel;
  event.exclude_hv = 1;
  event.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  return static_cast<int>(syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

void lapmark::enable_perf_event(int descriptor, bool enabled) {
  ioctl(descriptor, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}
#else
int lapmark::open_perf_event(std::uint32_t, std::uint64_t, bool) {
  errno = ENOSYS;
  return -1;
}

void lapmark::enable_perf_event(int, bool) {}
#endif
