// Activity tracing: CUPTI's records, boiled down to arrays of integers.
#pragma once

#include <vector>

#include "cupti/api.hpp"

namespace lapmark::cupti {

// Times are nanoseconds on the host's monotonic clock.
struct Slice {
  std::int64_t start, end, device, stream, correlation, name;
};
struct Call {
  std::int64_t start, thread, correlation;
};

struct Records {
  std::vector<Slice> slices;
  std::vector<Call> calls;
  // Records that CUPTI had no room for, or could not complete.
  Size lost = 0;
};

// Claims the process's one subscription, and has records sent here.
void subscribe();
void unsubscribe();

// All that has been recorded since the last call. Unless the GPU is idle, some will be lost.
Records take_records();

// What a slice's `name` stands for, demangled.
std::string slice_name(Size name);

}  // namespace lapmark::cupti
