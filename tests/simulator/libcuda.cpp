// A stand-in for libcuda.so.1: streams, events, the launch queue and lapmark's own kernels. The
// `sim_` functions play the part of a framework, and inject faults.
#include <pthread.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "launches.hpp"
#include "timeline.hpp"

namespace {

constexpr Time kEventTime = 1280, kLaunchGap = 800, kEmptyKernel = 700;
constexpr Time kLaunchCall = 4000, kOtherCall = 500;
constexpr int kNotInitialised = 3, kInvalidContext = 201, kInvalidHandle = 400, kNotReady = 600;

struct Context;
struct Stream {
  Context* context;
  bool blocking;
  WorkPointer last;
};
struct Context {
  int device = 0;
  bool active = false, cache_is_cold = false;
  std::deque<Stream> streams{{this, true, {}}, {this, true, {}}};  // Legacy, per-thread, others.
  WorkPointer gate;
};
struct Event {
  Context* context;
  bool timed;
  WorkPointer work;
};

int setting(const char* name, int fallback) {
  const char* text = std::getenv(name);
  return text ? std::atoi(text) : fallback;
}

std::recursive_mutex lock;
Timeline timeline;
Context contexts[8];
thread_local std::vector<Context*> stack{nullptr};
std::map<std::string, long> numbers{{"devices", setting("SIMULATED_DEVICES", 1)},
                                    {"launch_blocking", setting("CUDA_LAUNCH_BLOCKING", 0)},
                                    {"no_jit", setting("CUDA_DISABLE_PTX_JIT", 0)}};

// Every call passes through here: it takes host time, and may be the one chosen to fail.
int enter(Time host_time) {
  timeline.spend(host_time);
  if (!numbers["initialised"]) return kNotInitialised;
  if (++numbers["calls"] == numbers["fail_at_call"]) return numbers["fail_with"];
  return 0;
}
#define ENTER(host_time)                                  \
  const std::lock_guard<std::recursive_mutex> held(lock); \
  if (const int status = enter(host_time)) return status
#define ENTER_CONTEXT(host_time)                   \
  ENTER(host_time);                                \
  if (numbers["sticky"]) return numbers["sticky"]; \
  if (!stack.back()) return kInvalidContext

Stream& stream_at(void* handle) {
  const auto number = reinterpret_cast<std::uintptr_t>(handle);
  return number <= 2 ? stack.back()->streams[number == 2] : *static_cast<Stream*>(handle);
}

WorkPointer enqueue(Stream& stream, Work work) {
  Context& context = *stream.context;
  work.after.insert(work.after.end(), {stream.last, context.gate});
  const bool is_legacy = &stream == &context.streams[0];
  for (Stream& other : context.streams) {
    if (other.blocking && stream.blocking && (is_legacy || &other == &context.streams[0])) {
      work.after.push_back(other.last);
    }
  }
  return stream.last = timeline.add(std::move(work));
}

WorkPointer all_work(Context& context) {
  Work join;
  for (Stream& stream : context.streams) {
    if (!timeline.is_done(stream.last)) join.after.push_back(stream.last);
  }
  return join.after.empty() ? nullptr : timeline.add(std::move(join));
}

std::deque<std::pair<Launch, WorkPointer>> traced;

void trace(const Stream& stream, const WorkPointer& work, const char* name, Time bytes_read) {
  static std::set<std::string> names;
  std::uint32_t number = 0;
  while (&stream.context->streams[number] != &stream) ++number;
  const std::uint32_t device = stream.context->device, thread = pthread_self();
  const char* kept = names.insert(name).first->c_str();
  traced.push_back(
      {{kept, timeline.now() - kLaunchCall / 2, 0, 0, bytes_read, device, number, thread}, work});
}

int launch(void* stream, Work work, const char* name, Time bytes_read = 0) {
  const WorkPointer queued = enqueue(stream_at(stream), std::move(work));
  if (numbers["tracing"]) trace(stream_at(stream), queued, name, bytes_read);
  if (numbers["launch_blocking"]) timeline.wait_for(queued);
  return 0;
}

Work lasting(Time duration) {
  Work work;
  work.duration = duration;
  return work;
}

int counted(const char* resource, int change) {
  numbers[resource] += change;
  return 0;
}

}  // namespace

extern "C" {

int cuInit(unsigned) {
  const std::lock_guard<std::recursive_mutex> held(lock);
  for (int i = 0; i < 8; ++i) contexts[i].device = i;
  numbers["initialised"] = numbers["devices"] > 0;
  return numbers["devices"] ? 0 : 100;
}
int cuGetErrorName(int status, const char** name) {
  *name = status == 700 ? "CUDA_ERROR_ILLEGAL_ADDRESS"
                        : (status == 2 ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_UNKNOWN");
  return 0;
}
int cuGetErrorString(int, const char** text) { return *text = "simulated", 0; }
int cuDriverGetVersion(int* version) {
  ENTER(0);
  return *version = 13000, 0;
}
int cuDeviceGetCount(int* count) {
  ENTER(0);
  return *count = numbers["devices"], 0;
}
int cuDeviceGet(int* device, int index) {
  ENTER(0);
  return *device = index, 0;
}
int cuDeviceGetName(char* name, int, int) {
  ENTER(0);
  return std::strcpy(name, "Simulated GPU"), 0;
}
int cuDeviceGetUuid_v2(char* uuid, int device) {
  ENTER(0);
  return std::memset(uuid, device + 1, 16), 0;
}
int cuDeviceTotalMem_v2(std::size_t* bytes, int) {
  ENTER(0);
  return *bytes = 1ul << 34, 0;
}
int cuDeviceGetAttribute(int* value, int attribute, int) {
  ENTER(0);
  std::map<int, int> known{{13, 2'000'000}, {16, 100},     {36, 1'000'000},
                           {37, 4000},      {38, 1 << 25}, {75, 9}};
  return *value = known[attribute], 0;
}
int cuDevicePrimaryCtxGetState(int device, unsigned*, int* active) {
  ENTER(0);
  return *active = contexts[device].active, 0;
}
int cuDevicePrimaryCtxRetain(Context** context, int device) {
  ENTER(0);
  return (*context = &contexts[device])->active = true, 0;
}
int cuDevicePrimaryCtxRelease_v2(int) { return 0; }
int cuCtxGetCurrent(Context** context) {
  ENTER(0);
  return *context = stack.back(), 0;
}
int cuCtxGetDevice(int* device) {
  ENTER(0);
  return *device = stack.back()->device, 0;
}
int cuCtxPushCurrent_v2(Context* context) {
  ENTER(0);
  return stack.push_back(context), 0;
}
int cuCtxPopCurrent_v2(Context** context) { return *context = stack.back(), stack.pop_back(), 0; }
int cuCtxSynchronize() {
  ENTER_CONTEXT(kOtherCall);
  return timeline.wait_for(all_work(*stack.back())), 0;
}
int cuStreamGetCtx(void* stream, Context** context) {
  ENTER(0);
  return *context = stream_at(stream).context, 0;
}
int cuStreamQuery(void* stream) {
  ENTER_CONTEXT(kOtherCall);
  return timeline.is_done(stream_at(stream).last) ? 0 : kNotReady;
}
int cuStreamWaitEvent(void* stream, Event* event, unsigned) {
  ENTER_CONTEXT(kOtherCall);
  Work wait;
  wait.after.push_back(event->work);
  return enqueue(stream_at(stream), wait), 0;
}
int cuEventCreate(Event** event, unsigned flags) {
  ENTER_CONTEXT(0);
  return *event = new Event{stack.back(), flags == 0, {}}, counted("events", 1);
}
int cuEventDestroy_v2(Event* event) { return delete event, counted("events", -1); }
int cuEventRecord(Event* event, void* stream) {
  ENTER_CONTEXT(kOtherCall);
  if (stream_at(stream).context != event->context) return kInvalidHandle;
  return event->work = enqueue(stream_at(stream), lasting(kEventTime)), 0;
}
int cuEventQuery(Event* event) {
  ENTER_CONTEXT(0);
  if (!timeline.is_done(event->work)) timeline.step();
  return timeline.is_done(event->work) ? 0 : kNotReady;
}
int cuEventElapsedTime(float* milliseconds, Event* start, Event* stop) {
  ENTER_CONTEXT(0);
  if (!(start->timed && stop->timed && start->work && stop->work)) return kInvalidHandle;
  if (!timeline.is_done(start->work) || !timeline.is_done(stop->work)) return kNotReady;
  return *milliseconds = (stop->work->end - start->work->end) / 1e6, 0;
}
#ifndef OLD_DRIVER
int cuCtxRecordEvent(Context* context, Event* event) {
  ENTER(kOtherCall);
  return event->work = all_work(*context), numbers["sticky"];
}
int cuCtxWaitEvent(Context* context, Event* event) {
  ENTER(kOtherCall);
  return context->gate = event->work, numbers["sticky"];
}
#endif
int cuModuleLoadData(void** module, const char* ptx) {
  ENTER_CONTEXT(0);
  if (numbers["no_jit"]) return 223;
  return *module = const_cast<char*>(ptx), counted("modules", 1);
}
int cuModuleUnload(void*) { return counted("modules", -1); }
int cuModuleGetFunction(const char** function, const char* ptx, const char* name) {
  ENTER_CONTEXT(0);
  *function = name;
  return std::strstr(ptx, (std::string(".entry ") + name + "(").c_str()) ? 0 : 500;
}
int cuLaunchKernel(const char* function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   unsigned, void* stream, unsigned long long** arguments, void**) {
  ENTER_CONTEXT(kLaunchCall);
  const std::string name = function;
  ++numbers[name];
  Work work = lasting(kEmptyKernel + kLaunchGap);
  if (name == "lapmark_block") {
    work.slot = reinterpret_cast<unsigned long long*>(*arguments[0]);
    work.ticket = *arguments[1];
    work.duration = *arguments[2];
  } else if (name == "lapmark_flush") {
    work.duration = 30'000;
    stack.back()->cache_is_cold = *arguments[1] * 16 >= 1 << 26;
  }
  return launch(stream, work, function);
}
int cuMemAlloc_v2(unsigned long long* pointer, std::size_t) {
  ENTER_CONTEXT(0);
  return *pointer = 4096, counted("buffers", 1);
}
int cuMemFree_v2(unsigned long long) { return counted("buffers", -1); }
int cuMemHostAlloc(void** memory, std::size_t bytes, unsigned) {
  ENTER_CONTEXT(0);
  return *memory = std::malloc(bytes), counted("host_buffers", 1);
}
int cuMemHostGetDevicePointer_v2(void** pointer, void* memory, unsigned) {
  ENTER_CONTEXT(0);
  return *pointer = memory, 0;
}
int cuMemFreeHost(void* memory) {
  const std::lock_guard<std::recursive_mutex> held(lock);
  while (timeline.unfinished()) timeline.step();
  return std::free(memory), counted("host_buffers", -1);
}

void sim_use_device(int device) {
  cuInit(0);
  (stack.back() = &contexts[device])->active = true;
}
void sim_use_own_context() { stack.back() = new Context; }
void* sim_new_stream(int blocking) {
  const std::lock_guard<std::recursive_mutex> held(lock);
  return &stack.back()->streams.emplace_back(Stream{stack.back(), blocking != 0, {}});
}
// A kernel that takes `cold` nanoseconds if it is the first after a cache flush, and else `warm`.
int sim_launch(void* stream, Time warm, Time cold, const char* name, Time bytes_read) {
  const std::lock_guard<std::recursive_mutex> held(lock);
  timeline.spend(kLaunchCall);
  if (numbers["sticky"]) return numbers["sticky"];
  const bool is_cold = std::exchange(stream_at(stream).context->cache_is_cold, false);
  return launch(stream, lasting((is_cold ? cold : warm) + kLaunchGap), name, bytes_read);
}
bool sim_take_launch(Launch* launch) {
  const std::lock_guard<std::recursive_mutex> held(lock);
  if (traced.empty()) return false;
  const WorkPointer work = traced.front().second;
  *launch = traced.front().first;
  traced.pop_front();
  if (!timeline.is_done(work)) return true;
  launch->start = std::min(work->start + kLaunchGap, work->end);
  launch->end = work->end;
  return true;
}
Time sim_now() { return timeline.now(); }
int sim_synchronize() {
  const std::lock_guard<std::recursive_mutex> held(lock);
  timeline.spend(kOtherCall);
  return timeline.wait_for(all_work(*stack.back())), numbers["sticky"];
}
long sim_get(const char* name) {
  const std::lock_guard<std::recursive_mutex> held(lock);
  const std::string key = name;
  if (key == "holds") return timeline.holds();
  if (key == "unfinished") return timeline.unfinished();
  if (key == "current_device") return stack.back() ? stack.back()->device : -1;
  return key == "timeouts" ? timeline.timeouts : numbers[key];
}
void sim_set(const char* name, long value) { numbers[name] = value; }
// Forgets all work and settings. With a clock, time is scripted from now on.
void sim_reset(Time* clock) {
  timeline = {};
  traced.clear();
  timeline.scripted = clock;
  stack = {nullptr};
  numbers = {{"devices", 1}};
  for (Context& context : contexts) {
    context.streams.resize(2);
    context.streams[0].last = context.streams[1].last = context.gate = nullptr;
    context.active = context.cache_is_cold = false;
  }
}
}
