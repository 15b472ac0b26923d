#include "cupti/pm_sampler.hpp"

#include <utility>

namespace lapmark::cupti {
namespace {

// Fills a function's struct from the front, and returns it with what the function wrote into it.
template <typename Params, typename... Fields>
std::pair<Status, Params> attempt(Status (*function)(Params*), Fields... fields) {
#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif
  Params params{{kSizeOf<Params>, nullptr}, fields...};
  const Status status = function(&params);
  return {status, params};
}

template <typename Params>
Params checked(const char* name, std::pair<Status, Params> outcome) {
  check(outcome.first, name);
  return outcome.second;
}
#define LAPMARK_ASK(function, ...) checked(#function, attempt(api().function, ##__VA_ARGS__))

}  // namespace

void PmSampler::open(Size device) {
  device_ = device;
  LAPMARK_ASK(cuptiProfilerInitialize);
  profiler_is_on_ = true;
  chip_ = LAPMARK_ASK(cuptiDeviceGetChipName, device).chip;
  availability_.resize(LAPMARK_ASK(cuptiPmSamplingGetCounterAvailability, device).bytes);
  LAPMARK_ASK(cuptiPmSamplingGetCounterAvailability, device, availability_.size(),
              availability_.data());
}

Size PmSampler::choose(const std::vector<std::string>& metrics) {
  // All in one call to a fresh host object, since each call would begin another pass.
  if (host_) LAPMARK_ASK(cuptiProfilerHostDeinitialize, std::exchange(host_, nullptr));
  host_ = LAPMARK_ASK(cuptiProfilerHostInitialize, kPmSamplingProfiler, chip_.c_str(),
                      availability_.data())
              .host;
  metrics_ = metrics;
  const auto names = metric_pointers();
  LAPMARK_ASK(cuptiProfilerHostConfigAddMetrics, host_, names.data(), names.size());
  config_.resize(LAPMARK_ASK(cuptiProfilerHostGetConfigImageSize, host_).bytes);
  LAPMARK_ASK(cuptiProfilerHostGetConfigImage, host_, config_.size(), config_.data());
  return LAPMARK_ASK(cuptiProfilerHostGetNumOfPasses, config_.size(), config_.data()).passes;
}

void PmSampler::start(U64 interval, bool in_clocks, Size buffer_bytes) {
  sampler_ = LAPMARK_ASK(cuptiPmSamplingEnable, device_).sampler;
  LAPMARK_ASK(cuptiPmSamplingSetConfig, sampler_, config_.size(), config_.data(), buffer_bytes,
              interval, in_clocks ? kTriggerByClocks : kTriggerByTime);
  LAPMARK_ASK(cuptiPmSamplingStart, sampler_);
  is_sampling_ = true;
}

PmSamples PmSampler::stop(U32 most_samples) {
  is_sampling_ = false;
  LAPMARK_ASK(cuptiPmSamplingStop, sampler_);
  const auto names = metric_pointers();
  const DataSize size = LAPMARK_ASK(cuptiPmSamplingGetCounterDataSize, sampler_, names.data(),
                                    names.size(), most_samples);
  std::vector<Byte> image(size.bytes);
  LAPMARK_ASK(cuptiPmSamplingCounterDataImageInitialize, sampler_, image.size(), image.data());
  const auto [status, decoded] =
      attempt(api().cuptiPmSamplingDecodeData, sampler_, image.data(), image.size());
  PmSamples samples;
  samples.overflowed = status == kOutOfMemory || decoded.overflow;
  if (!samples.overflowed) {
    check(status, "cuptiPmSamplingDecodeData");
    read_image(image, samples);
  }
  return samples;
}

void PmSampler::read_image(const std::vector<Byte>& image, PmSamples& samples) const {
  const auto names = metric_pointers();
  const Size count =
      LAPMARK_ASK(cuptiPmSamplingGetCounterDataInfo, image.data(), image.size()).completed;
  for (Size index = 0; index < count; ++index) {
    const SampleTimes times = LAPMARK_ASK(cuptiPmSamplingCounterDataGetSampleInfo, sampler_,
                                          image.data(), image.size(), index);
    samples.times.insert(samples.times.end(), {times.start, times.end});
    samples.values.resize(samples.values.size() + names.size());
    LAPMARK_ASK(cuptiProfilerHostEvaluateToGpuValues, host_, image.data(), image.size(), index,
                names.data(), names.size(), &*(samples.values.end() - names.size()));
  }
}

// Failures have no remedy here, and must not hide the error that may have led here.
void PmSampler::close() {
  if (std::exchange(is_sampling_, false)) attempt(api().cuptiPmSamplingStop, sampler_);
  if (sampler_) attempt(api().cuptiPmSamplingDisable, std::exchange(sampler_, nullptr));
  if (host_) attempt(api().cuptiProfilerHostDeinitialize, std::exchange(host_, nullptr));
  if (std::exchange(profiler_is_on_, false)) attempt(api().cuptiProfilerDeInitialize);
}

std::vector<const char*> PmSampler::metric_pointers() const {
  std::vector<const char*> pointers;
  for (const std::string& metric : metrics_) pointers.push_back(metric.c_str());
  return pointers;
}

}  // namespace lapmark::cupti
