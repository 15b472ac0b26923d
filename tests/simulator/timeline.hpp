// When each piece of queued work starts and ends. Times are nanoseconds on the host's clock.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <thread>
#include <vector>

using Time = std::int64_t;

constexpr Time kUnknown = -1;
constexpr Time kLatency = 2000;  // From the host's call to the earliest start.
constexpr std::size_t kQueueLimit = 1021;

struct Work {
  Time queued = 0, duration = 0, start = kUnknown, end = kUnknown;
  std::vector<std::shared_ptr<Work>> after;
  // Only for the blocking kernel, whose `duration` is its timeout.
  volatile unsigned long long* slot = nullptr;
  unsigned long long ticket = 0;
  Time last_seen_held = 0;
};
using WorkPointer = std::shared_ptr<Work>;

class Timeline {
 public:
  // Wall and CPU time to advance. Without them the simulation runs in real time.
  Time* scripted = nullptr;
  int timeouts = 0;

  Time now() const {
    if (scripted) return scripted[0];
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  void spend(Time host_time) {
    if (scripted) scripted[0] += host_time, scripted[1] += host_time;
    settle();
  }

  WorkPointer add(Work work) {
    if (pending_.size() >= kQueueLimit) wait_for(WorkPointer(pending_.front()));
    work.queued = work.last_seen_held = now();
    pending_.push_back(std::make_shared<Work>(std::move(work)));
    return pending_.back();
  }

  bool is_done(const WorkPointer& work) const {
    return !work || (work->end != kUnknown && work->end <= now());
  }

  // Moves on to the next moment at which something ends, by at most `limit` in real time.
  void step(Time limit = 1'000'000) {
    Time next = INT64_MAX;
    for (const WorkPointer& work : pending_) {
      const Time start = start_of(*work);
      if (work->end != kUnknown) next = std::min(next, work->end);
      if (work->end == kUnknown && start != kUnknown) next = std::min(next, start + work->duration);
    }
    if (scripted) {
      if (next != INT64_MAX) scripted[0] = std::max(scripted[0], next);
    } else if (next - now() > 100'000) {
      std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(next - now() - 80'000, limit)));
    }
    settle();
  }

  void wait_for(const WorkPointer& work) {
    for (settle(); !is_done(work);) step();
  }

  int holds() const {
    return std::count_if(pending_.begin(), pending_.end(), [](const WorkPointer& work) {
      return work->slot && work->end == kUnknown && work->slot[0] < work->ticket;
    });
  }

  int unfinished() {
    settle();
    return pending_.size();
  }

 private:
  static Time start_of(const Work& work) {
    Time start = work.queued + kLatency;
    for (const WorkPointer& earlier : work.after) {
      if (earlier && earlier->end == kUnknown) return kUnknown;
      if (earlier) start = std::max(start, earlier->end);
    }
    return start;
  }

  void settle() {
    for (const WorkPointer& work : pending_) {
      if (work->end != kUnknown) continue;
      const bool is_held = work->slot && work->slot[0] < work->ticket;
      if (is_held) work->last_seen_held = now();
      const Time start = start_of(*work);
      if (start == kUnknown || (is_held && now() < start + work->duration)) continue;
      if (is_held) work->slot[1] = work->ticket, ++timeouts;
      // A release is a store to memory, so all that is known is that it followed the last call.
      work->end = work->slot && !is_held ? std::max(start, work->last_seen_held + kLatency)
                                         : start + work->duration;
      work->start = start;
      work->after.clear();
    }
    pending_.remove_if([this](const WorkPointer& work) { return is_done(work); });
  }

  std::list<WorkPointer> pending_;
};
