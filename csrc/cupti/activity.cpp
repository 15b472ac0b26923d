#include "cupti/activity.hpp"

#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "clocks.hpp"

#if __has_include(<cxxabi.h>)
#include <cxxabi.h>
#define LAPMARK_CAN_DEMANGLE
#endif

namespace lapmark::cupti {
namespace {

// Small, because CUPTI clears a new buffer after every flush.
constexpr Size kBufferBytes = 1 << 17;

constexpr const char* kCopyNames[] = {"Memcpy",      "Memcpy HtoD", "Memcpy DtoH", "Memcpy HtoA",
                                      "Memcpy AtoH", "Memcpy AtoA", "Memcpy AtoD", "Memcpy DtoA",
                                      "Memcpy DtoD", "Memcpy HtoH", "Memcpy PtoP"};

struct Inbox {
  std::mutex lock;
  Records records;
  std::deque<std::string> names;
  std::unordered_map<std::string_view, std::int64_t> name_ids;
};
// Never destroyed: CUPTI's threads may deliver a buffer while the process exits.
Inbox& inbox = *new Inbox;
Handle subscriber = nullptr;

template <typename Value>
Value field(const Byte* record, Size offset) {
  Value value;
  std::memcpy(&value, record + offset, sizeof value);
  return value;
}

std::int64_t id_of(const char* name) {
  const auto known = inbox.name_ids.find(name);
  if (known != inbox.name_ids.end()) return known->second;
  const std::int64_t id = inbox.names.size();
  return inbox.name_ids[inbox.names.emplace_back(name)] = id;
}

void add_slice(const Byte* record, const Layout& at, const char* name) {
  const auto start = field<std::int64_t>(record, at.start);
  const auto end = field<std::int64_t>(record, at.end);
  if (!start || end < start) {
    ++inbox.records.lost;
    return;
  }
  inbox.records.slices.push_back({start, end, field<U32>(record, at.device),
                                  field<U32>(record, at.stream), field<U32>(record, at.correlation),
                                  id_of(name ? name : "unnamed kernel")});
}

const char* copy_name(const Byte* record) {
  const Byte direction = record[kCopyDirection];
  return kCopyNames[direction < std::size(kCopyNames) ? direction : 0];
}

void add_record(const Byte* record) {
  switch (field<U32>(record, 0)) {
    case kKernel:
      return add_slice(record, kKernelLayout, field<const char*>(record, kKernelName));
    case kCopy:
      return add_slice(record, kCopyLayout, copy_name(record));
    case kPeerCopy:
      return add_slice(record, kPeerCopyLayout, copy_name(record));
    case kMemset:
      return add_slice(record, kCopyLayout, "Memset");
    case kDriverCall:
    case kRuntimeCall:
      inbox.records.calls.push_back({field<std::int64_t>(record, kCallStart),
                                     field<U32>(record, kCallThread),
                                     field<U32>(record, kCallCorrelation)});
  }
}

void give_buffer(Byte** buffer, Size* size, Size* most_records) {
  *buffer = static_cast<Byte*>(std::malloc(kBufferBytes));
  *size = *buffer ? kBufferBytes : 0;
  *most_records = 0;
}

void take_buffer(Handle, U32, Byte* buffer, Size, Size used) {
  const std::lock_guard<std::mutex> held(inbox.lock);
  Byte* record = nullptr;
  Status status = used ? kSuccess : kNoMoreRecords;
  while (status == kSuccess) {
    status = api().cuptiActivityGetNextRecord(buffer, used, &record);
    if (status == kSuccess) add_record(record);
  }
  inbox.records.lost += status != kNoMoreRecords;
  std::free(buffer);
}

}  // namespace

void subscribe() {
  LAPMARK_CUPTI(cuptiSubscribe, &subscriber, [](void*, int, U32, const void*) {}, nullptr);
  // Regions are on this clock. Besides, an earlier client may have left one that counts cycles.
  LAPMARK_CUPTI(cuptiActivityRegisterTimestampCallback, []() -> U64 { return wall_ns(); });
  LAPMARK_CUPTI(cuptiActivityRegisterCallbacks, give_buffer, take_buffer);
}

void unsubscribe() {
  if (subscriber) LAPMARK_CUPTI(cuptiUnsubscribe, std::exchange(subscriber, nullptr));
}

Records take_records() {
  LAPMARK_CUPTI(cuptiActivityFlushAll, kForcedFlush);
  Size dropped = 0;
  LAPMARK_CUPTI(cuptiActivityGetNumDroppedRecords, nullptr, 0, &dropped);
  const std::lock_guard<std::mutex> held(inbox.lock);
  inbox.records.lost += dropped;
  return std::exchange(inbox.records, {});
}

std::string slice_name(Size name) {
  const std::lock_guard<std::mutex> held(inbox.lock);
  std::string text = inbox.names.at(name);
#ifdef LAPMARK_CAN_DEMANGLE
  // Without the prefix, a C kernel named `f` would come out as the type `float`.
  if (text.rfind("_Z", 0) != 0) return text;
  if (char* readable = abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr)) {
    text = readable;
    std::free(readable);
  }
#endif
  return text;
}

}  // namespace lapmark::cupti
