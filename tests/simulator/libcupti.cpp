// A stand-in for libcupti.so.13, written against NVIDIA's headers. It reports the launches of the
// simulated driver, whose settings also say which faults to inject.
#include <cupti_activity.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <cupti_version.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>
#include <string>
#include <vector>

#include "launches.hpp"

namespace {

constexpr CUptiResult kOk = CUPTI_SUCCESS;

union Record {
  CUpti_ActivityKernel10 kernel;
  CUpti_ActivityMemcpy6 copy;
  CUpti_ActivityMemset4 memset;
  CUpti_ActivityAPI call;
};

std::set<CUpti_ActivityKind> enabled;
CUpti_BuffersCallbackRequestFunc request_buffer;
CUpti_BuffersCallbackCompleteFunc complete_buffer;
std::vector<Launch> launches;
std::size_t delivered = 0;
std::uint32_t last_correlation = 0;

std::vector<std::string> metrics;
std::int64_t interval, next_sample, sampling_started, sampling_ended;
std::vector<std::pair<std::int64_t, std::int64_t>> image;

void fetch_launches() {
  for (Launch launch; sim_take_launch(&launch);) launches.push_back(launch);
}

template <typename Activity>
void describe(Activity& record, CUpti_ActivityKind kind, const Launch& launch) {
  record.kind = kind;
  record.start = launch.start;
  record.end = launch.end;
  record.deviceId = launch.device;
  record.streamId = launch.stream;
  record.correlationId = last_correlation;
}

void add_records(const Launch& launch, std::vector<Record>& records) {
  ++last_correlation;
  Record work{}, call{};
  if (!std::strcmp(launch.name, "copy")) {
    describe(work.copy, CUPTI_ACTIVITY_KIND_MEMCPY, launch);
    work.copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
  } else if (!std::strcmp(launch.name, "memset")) {
    describe(work.memset, CUPTI_ACTIVITY_KIND_MEMSET, launch);
  } else {
    describe(work.kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, launch);
    work.kernel.name = launch.name;
  }
  call.call.kind = last_correlation % 2 ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME;
  call.call.start = launch.called;
  call.call.threadId = launch.thread;
  call.call.correlationId = sim_get("wrong_correlation") ? 0 : last_correlation;
  for (const Record& record : {work, call}) {
    if (enabled.count(record.call.kind)) records.push_back(record);
  }
}

double value_of(const std::string& metric, std::int64_t start, std::int64_t end) {
  double bytes = 0, busy = 0;
  for (const Launch& launch : launches) {
    const double overlap = std::min(end, launch.end) - std::max(start, launch.start);
    if (overlap <= 0) continue;
    busy += overlap;
    bytes += launch.bytes_read * overlap / (launch.end - launch.start);
  }
  if (metric == "dram__bytes_read.sum") return bytes;
  if (metric == "lts__t_sector_hit_rate.pct") return busy ? 75 : NAN;
  return 100 * std::min(1.0, busy / (end - start));
}

CUptiResult counted(const char* resource, int change) {
  return sim_set(resource, sim_get(resource) + change), kOk;
}

}  // namespace

// Defines a function that takes one struct, and checks the size that the struct claims.
#define SAMPLING(name, Params)                                                       \
  static CUptiResult name##_body(Params* p);                                         \
  CUptiResult name(Params* p) {                                                      \
    if (p->structSize != Params##_STRUCT_SIZE) return CUPTI_ERROR_INVALID_PARAMETER; \
    return name##_body(p);                                                           \
  }                                                                                  \
  static CUptiResult name##_body([[maybe_unused]] Params* p)

extern "C" {

CUptiResult cuptiGetVersion(uint32_t* version) {
  return *version = sim_get("cupti_version") ? sim_get("cupti_version") : CUPTI_API_VERSION, kOk;
}
CUptiResult cuptiGetResultString(CUptiResult, const char** text) {
  return *text = "simulated", kOk;
}
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc, void*) {
  if (sim_get("subscribers")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&enabled);
  launches.clear(), delivered = 0;
  sim_set("cupti_attached", 1);
  counted("cupti_subscriptions", 1);
  return counted("subscribers", 1);
}
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle) { return counted("subscribers", -1); }
CUptiResult cuptiFinalize() { return sim_set("cupti_attached", 0), kOk; }
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc) { return kOk; }
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return request_buffer = request, complete_buffer = complete, kOk;
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return enabled.insert(kind), sim_set("tracing", 1), kOk;
}
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return enabled.erase(kind), sim_set("tracing", enabled.size()), kOk;
}
CUptiResult cuptiActivityFlushAll(uint32_t) {
  fetch_launches();
  std::vector<Record> records;
  while (delivered < launches.size()) add_records(launches[delivered++], records);
  std::reverse(records.begin(), records.end());  // The real ones come in no order either.
  for (std::size_t done = 0; done < records.size();) {
    uint8_t* buffer;
    std::size_t size, most;
    request_buffer(&buffer, &size, &most);
    const std::size_t count = std::min(size / sizeof(Record), records.size() - done);
    std::memcpy(buffer, &records[done], count * sizeof(Record));
    complete_buffer(nullptr, 0, buffer, size, count * sizeof(Record));
    done += count;
  }
  return kOk;
}
CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  uint8_t* next = *record ? reinterpret_cast<uint8_t*>(*record) + sizeof(Record) : buffer;
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  return *record = reinterpret_cast<CUpti_Activity*>(next), kOk;
}
CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  return *dropped = sim_get("dropped_records"), kOk;
}

SAMPLING(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params) {
  return counted("sampling_objects", 1);
}
SAMPLING(cuptiProfilerDeInitialize, CUpti_Profiler_DeInitialize_Params) {
  return counted("sampling_objects", -1);
}
SAMPLING(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params) {
  return p->pChipName = "SIM100", kOk;
}
SAMPLING(cuptiPmSamplingGetCounterAvailability, CUpti_PmSampling_GetCounterAvailability_Params) {
  p->counterAvailabilityImageSize = 8;
  return sim_get("counters_forbidden") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : kOk;
}
SAMPLING(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params) {
  if (p->profilerType != CUPTI_PROFILER_TYPE_PM_SAMPLING || std::strcmp(p->pChipName, "SIM100")) {
    return CUPTI_ERROR_INVALID_PARAMETER;
  }
  p->pHostObject = reinterpret_cast<CUpti_Profiler_Host_Object*>(&metrics);
  return metrics.clear(), counted("sampling_objects", 1);
}
SAMPLING(cuptiProfilerHostDeinitialize, CUpti_Profiler_Host_Deinitialize_Params) {
  return counted("sampling_objects", -1);
}
SAMPLING(cuptiProfilerHostConfigAddMetrics, CUpti_Profiler_Host_ConfigAddMetrics_Params) {
  metrics.assign(p->ppMetricNames, p->ppMetricNames + p->numMetrics);
  const auto is_known = [](const std::string& name) {
    return name == "dram__bytes_read.sum" || name == "lts__t_sector_hit_rate.pct" ||
           name.rfind("sm__", 0) == 0;
  };
  return std::all_of(metrics.begin(), metrics.end(), is_known) ? kOk
                                                               : CUPTI_ERROR_INVALID_PARAMETER;
}
SAMPLING(cuptiProfilerHostGetConfigImageSize, CUpti_Profiler_Host_GetConfigImageSize_Params) {
  return p->configImageSize = 8, kOk;
}
SAMPLING(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params) { return kOk; }
SAMPLING(cuptiProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses_Params) {
  const bool is_wide = std::count(metrics.begin(), metrics.end(), "sm__two_passes.sum");
  return p->numOfPasses = is_wide || metrics.size() > 3 ? 2 : 1, kOk;
}
SAMPLING(cuptiPmSamplingEnable, CUpti_PmSampling_Enable_Params) {
  p->pPmSamplingObject = reinterpret_cast<CUpti_PmSampling_Object*>(&image);
  return counted("sampling_objects", 1);
}
SAMPLING(cuptiPmSamplingDisable, CUpti_PmSampling_Disable_Params) {
  return counted("sampling_objects", -1);
}
SAMPLING(cuptiPmSamplingSetConfig, CUpti_PmSampling_SetConfig_Params) {
  interval = p->samplingInterval;
  return p->triggerMode == CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL
             ? kOk
             : CUPTI_ERROR_NOT_SUPPORTED;
}
SAMPLING(cuptiPmSamplingStart, CUpti_PmSampling_Start_Params) {
  return sampling_started = sim_now(), next_sample = sampling_started - interval, kOk;
}
SAMPLING(cuptiPmSamplingStop, CUpti_PmSampling_Stop_Params) {
  return sampling_ended = sim_now(), fetch_launches(), kOk;
}
SAMPLING(cuptiPmSamplingGetCounterDataSize, CUpti_PmSampling_GetCounterDataSize_Params) {
  return p->counterDataSize = sim_get("counters_cut_short") ? 1000 : p->maxSamples, kOk;
}
SAMPLING(cuptiPmSamplingCounterDataImageInitialize,
         CUpti_PmSampling_CounterDataImage_Initialize_Params) {
  return image.clear(), kOk;
}
SAMPLING(cuptiPmSamplingDecodeData, CUpti_PmSampling_DecodeData_Params) {
  for (; image.size() < p->counterDataImageSize && next_sample < sampling_ended;) {
    // As on hardware, the first sample reaches back over the set-up.
    image.emplace_back(next_sample < sampling_started ? 1 : next_sample, next_sample + interval);
    next_sample += interval;
  }
  next_sample = sampling_ended;  // Also as on hardware, what does not fit is lost.
  return sim_get("counters_overflow") ? CUPTI_ERROR_OUT_OF_MEMORY : kOk;
}
SAMPLING(cuptiPmSamplingGetCounterDataInfo, CUpti_PmSampling_GetCounterDataInfo_Params) {
  return p->numCompletedSamples = image.size(), kOk;
}
SAMPLING(cuptiPmSamplingCounterDataGetSampleInfo,
         CUpti_PmSampling_CounterData_GetSampleInfo_Params) {
  p->startTimestamp = image.at(p->sampleIndex).first;
  return p->endTimestamp = image.at(p->sampleIndex).second, kOk;
}
SAMPLING(cuptiProfilerHostEvaluateToGpuValues, CUpti_Profiler_Host_EvaluateToGpuValues_Params) {
  const auto [start, end] = image.at(p->rangeIndex);
  for (std::size_t i = 0; i < p->numMetrics; ++i) {
    p->pMetricValues[i] = value_of(p->ppMetricNames[i], start, end);
  }
  return kOk;
}
}
