// The part of CUPTI that lapmark uses, opened at run time. The declarations are our own, since the
// headers may not be redistributed; tests/breakdown/test_cupti_sources.py checks them against
// those.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace lapmark::cupti {

using Status = int;
using Handle = void*;
using Byte = std::uint8_t;
using Size = std::size_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;
using Names = const char* const*;

constexpr Status kSuccess = 0;
constexpr Status kOutOfMemory = 8;
constexpr Status kNoMoreRecords = 12;
constexpr U32 kForcedFlush = 1;
constexpr int kPmSamplingProfiler = 1;
constexpr int kTriggerByClocks = 0, kTriggerByTime = 1;

enum Kind : U32 {
  kCopy = 1,
  kMemset = 2,
  kDriverCall = 4,
  kRuntimeCall = 5,
  kKernel = 10,
  kPeerCopy = 22,
};

// Where the fields that we read lie in a record. Records grow from version to version, but these
// have stayed in place throughout CUPTI 12 and 13.
struct Layout {
  Size start, end, device, stream, correlation;
};
constexpr Layout kKernelLayout{16, 24, 40, 48, 92};
constexpr Layout kCopyLayout{16, 24, 32, 40, 44};  // Memsets too.
constexpr Layout kPeerCopyLayout{16, 24, 32, 40, 60};
constexpr Size kKernelName = 104, kCopyDirection = 4;
constexpr Size kCallStart = 8, kCallThread = 28, kCallCorrelation = 32;

// Each function of PM sampling takes one struct, which begins with its own size.
struct Head {
  Size size;
  void* unused;
};
// clang-format off
struct ProfilerStart { Head head; };
struct ChipName { Head head; Size device; const char* chip; };
struct Availability { Head head; Size device; Size bytes; Byte* image; };
struct HostStart { Head head; int type; const char* chip; const Byte* availability; Handle host; };
struct OneHandle { Head head; Handle handle; };
struct AddMetrics { Head head; Handle host; Names metrics; Size count; };
struct ConfigSize { Head head; Handle host; Size bytes; };
struct Image { Head head; Handle owner; Size bytes; Byte* image; };
struct Passes { Head head; Size bytes; Byte* config; Size passes; };
struct Enable { Head head; Size device; Handle sampler; };
struct SetConfig { Head head; Handle sampler; Size bytes; const Byte* config; Size buffer_bytes;
                   U64 interval; int trigger; int append_mode; };
struct DataSize { Head head; Handle sampler; Names metrics; Size count; U32 samples; Size bytes; };
struct Decode { Head head; Handle sampler; Byte* image; Size bytes; int reason; Byte overflow; };
struct DataInfo { Head head; const Byte* image; Size bytes; Size total; Size populated;
                  Size completed; };
struct SampleTimes { Head head; Handle sampler; const Byte* image; Size bytes; Size index;
                     U64 start; U64 end; };
struct Evaluate { Head head; Handle host; const Byte* image; Size bytes; Size index; Names metrics;
                  Size count; double* values; };
// clang-format on

// The size that CUPTI expects leaves out the padding after the last field.
template <typename Params>
constexpr Size kSizeOf = sizeof(Params);
template <>
inline constexpr Size kSizeOf<Decode> = offsetof(Decode, overflow) + 1;

using Callback = void (*)(void*, int, U32, const void*);
using Clock = U64 (*)();
using GiveBuffer = void (*)(Byte**, Size*, Size*);
using TakeBuffer = void (*)(Handle, U32, Byte*, Size, Size);

#define LAPMARK_CUPTI_FUNCTIONS(X)                          \
  X(cuptiGetVersion, U32*)                                  \
  X(cuptiGetResultString, Status, const char**)             \
  X(cuptiSubscribe, Handle*, Callback, void*)               \
  X(cuptiUnsubscribe, Handle)                               \
  X(cuptiFinalize, void)                                    \
  X(cuptiActivityRegisterTimestampCallback, Clock)          \
  X(cuptiActivityRegisterCallbacks, GiveBuffer, TakeBuffer) \
  X(cuptiActivityEnable, U32)                               \
  X(cuptiActivityDisable, U32)                              \
  X(cuptiActivityFlushAll, U32)                             \
  X(cuptiActivityGetNextRecord, Byte*, Size, Byte**)        \
  X(cuptiActivityGetNumDroppedRecords, Handle, U32, Size*)

// From CUPTI 12.6 on; some are null before.
#define LAPMARK_SAMPLING_FUNCTIONS(X)                     \
  X(cuptiProfilerInitialize, ProfilerStart*)              \
  X(cuptiProfilerDeInitialize, ProfilerStart*)            \
  X(cuptiDeviceGetChipName, ChipName*)                    \
  X(cuptiProfilerHostInitialize, HostStart*)              \
  X(cuptiProfilerHostDeinitialize, OneHandle*)            \
  X(cuptiProfilerHostConfigAddMetrics, AddMetrics*)       \
  X(cuptiProfilerHostGetConfigImageSize, ConfigSize*)     \
  X(cuptiProfilerHostGetConfigImage, Image*)              \
  X(cuptiProfilerHostGetNumOfPasses, Passes*)             \
  X(cuptiProfilerHostEvaluateToGpuValues, Evaluate*)      \
  X(cuptiPmSamplingGetCounterAvailability, Availability*) \
  X(cuptiPmSamplingEnable, Enable*)                       \
  X(cuptiPmSamplingDisable, OneHandle*)                   \
  X(cuptiPmSamplingSetConfig, SetConfig*)                 \
  X(cuptiPmSamplingGetCounterDataSize, DataSize*)         \
  X(cuptiPmSamplingCounterDataImageInitialize, Image*)    \
  X(cuptiPmSamplingStart, OneHandle*)                     \
  X(cuptiPmSamplingStop, OneHandle*)                      \
  X(cuptiPmSamplingDecodeData, Decode*)                   \
  X(cuptiPmSamplingGetCounterDataInfo, DataInfo*)         \
  X(cuptiPmSamplingCounterDataGetSampleInfo, SampleTimes*)

struct Api {
#define LAPMARK_DECLARE(name, ...) Status (*name)(__VA_ARGS__) = nullptr;
  LAPMARK_CUPTI_FUNCTIONS(LAPMARK_DECLARE)
  LAPMARK_SAMPLING_FUNCTIONS(LAPMARK_DECLARE)
#undef LAPMARK_DECLARE
  bool can_sample = true;
};

struct Error : std::runtime_error {
  Error(Status status, const std::string& message) : std::runtime_error(message), status(status) {}
  Status status;
};

void open_api(const std::string& path);

// Throws until `open_api` has succeeded.
const Api& api();

void check(Status status, const char* function);

#define LAPMARK_CUPTI(function, ...) check(api().function(__VA_ARGS__), #function)

}  // namespace lapmark::cupti
