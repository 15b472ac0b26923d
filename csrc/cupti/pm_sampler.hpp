// PM sampling: the GPU's performance counters, read by the GPU itself at a fixed interval.
#pragma once

#include <vector>

#include "cupti/api.hpp"

namespace lapmark::cupti {

struct PmSamples {
  // For each sample a start and an end, and a value for each metric.
  std::vector<U64> times;
  std::vector<double> values;
  bool overflowed = false;
};

// Call `open`, `choose`, `start` and `stop` in that order, and `close` on every path.
class PmSampler {
 public:
  PmSampler() = default;
  PmSampler(const PmSampler&) = delete;

  void open(Size device);
  // Replaces the metrics, and returns how many runs they would need. Only one will do.
  Size choose(const std::vector<std::string>& metrics);
  void start(U64 interval, bool in_clocks, Size buffer_bytes);
  // CUPTI drops any samples beyond `most_samples`, and does not say so.
  PmSamples stop(U32 most_samples);
  void close();

 private:
  std::vector<const char*> metric_pointers() const;
  void read_image(const std::vector<Byte>& image, PmSamples& samples) const;

  Size device_ = 0;
  bool profiler_is_on_ = false, is_sampling_ = false;
  Handle host_ = nullptr, sampler_ = nullptr;
  std::string chip_;
  std::vector<std::string> metrics_;
  std::vector<Byte> availability_, config_;
};

}  // namespace lapmark::cupti
