#include "loader/stats/time_log.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/cpu_count.h"
#include "base/stage_clock.h"

namespace hr {
namespace {

/// The activities, and then the spans that are no part of the work.
constexpr std::array kNames = {"dataset", "read", "decode", "transform", "collate",
                               "start",   "wait", "order",  "task"};
constexpr std::uint32_t kStart = kActivities;
constexpr std::uint32_t kWait = kStart + 1;
constexpr std::uint32_t kOrder = kStart + 2;
constexpr std::uint32_t kTask = kStart + 3;
static_assert(kTask + 1 == kNames.size());

/// A dataset may be given a new transform in every epoch. Further ones count as the dataset.
constexpr std::size_t kMostParts = 1024;

double seconds(std::int64_t nanoseconds) {
  return static_cast<double>(nanoseconds) * 1e-9;
}

}  // namespace

TimeLog::TimeLog() {
  for (const char* name : kNames) {
    parts_.push_back({name});
  }
}

std::uint32_t TimeLog::part_named(const std::string& name, bool foreign) {
  const std::scoped_lock lock(mutex_);
  const auto at =
      static_cast<std::uint32_t>(std::ranges::find(parts_, name, &Part::name) - parts_.begin());
  if (at == kMostParts) {
    return 0;
  }
  if (at == parts_.size()) {
    parts_.push_back({name});
  }
  parts_[at].foreign = foreign;
  return at;
}

void TimeLog::set_up(const Setup& setup) {
  const std::scoped_lock lock(mutex_);
  setup_ = setup;
}

void TimeLog::add_call(const Call& call, int workers) {
  const std::scoped_lock lock(mutex_);
  totals_.loop += seconds(call.loop);
  totals_.waited += seconds(call.waited);
  totals_.converting += seconds(call.converting);
  totals_.calls += call.calls;
  totals_.epochs += call.kind == Call::Kind::start ? 1 : 0;
  const bool starting =
      call.kind == Call::Kind::start || (call.kind == Call::Kind::first && workers > 0);
  totals_.starting += starting ? seconds(call.waited) : 0;
  totals_.capacity += seconds(call.loop - (starting ? call.waited : 0)) * workers;
  timeline_.add({call.start, call.duration, Timeline::kLoop,
                 call.kind == Call::Kind::start ? kStart : kWait});
}

void TimeLog::add_order(std::int64_t start, std::int64_t duration, std::int64_t all) {
  const std::scoped_lock lock(mutex_);
  totals_.order += seconds(all);
  timeline_.add({start, duration, Timeline::kOrder, kOrder});
}

void TimeLog::add_task(const TaskTimes& times, const std::vector<std::uint32_t>& parts) {
  const std::scoped_lock lock(mutex_);
  totals_.work += seconds(times.all);
  totals_.tasks += times.tasks;
  const int row = Timeline::kFirstWorker + times.worker;
  timeline_.add({times.start, times.duration, row, kTask});
  const auto weight = static_cast<double>(times.parts_weight);
  on_core_ += weight * seconds(times.on_core);
  std::int64_t start = times.start;
  for (std::size_t i = 0; i < std::min(times.parts.size(), parts.size()); ++i) {
    if (const std::int64_t duration = times.parts[i]; duration > 0) {
      parts_[parts[i]].time += weight * seconds(duration);
      timeline_.add({start, duration, row, parts[i]});
      start += duration;
    }
  }
}

Totals TimeLog::totals() const {
  const std::scoped_lock lock(mutex_);
  return totals_;
}

void TimeLog::report(LoaderStats& stats) const {
  const std::scoped_lock lock(mutex_);
  if (!cores_) {
    cores_ = usable_cpu_count();
  }
  Findings findings{totals_, setup_, *cores_};
  double all = 0;
  for (const Part& part : parts_) {
    all += part.time;
  }
  const auto list = [&stats](const std::string& name, double time) {
    if (time > 0) {
      stats.stages.push_back({name, time});
    }
  };
  list(kNames[kOrder], totals_.order);
  if (all > 0) {
    for (const Part& part : parts_) {
      list(part.name, totals_.work * part.time / all);
    }
    const Part& largest = *std::ranges::max_element(parts_, {}, &Part::time);
    findings.on_core = std::min(on_core_ / all, 1.0);
    findings.stage = largest.name;
    findings.stage_share = largest.time / all;
    findings.stage_is_foreign = largest.foreign;
  }
  list("convert", totals_.converting);
  std::ranges::sort(stats.stages, std::greater(), &StageTime::seconds);
  stats.loop_seconds = totals_.loop;
  stats.wait_share = totals_.loop > 0 ? std::min(totals_.waited / totals_.loop, 1.0) : 0;
  stats.num_workers = setup_.workers;
  stats.prefetch_factor = setup_.prefetch_factor;
  stats.bottleneck = diagnose(findings);
}

void TimeLog::trace(const std::string& path) const {
  std::unique_lock lock(mutex_);
  // A copy, so that the workers do not wait for the disk.
  const Timeline timeline = timeline_;
  std::vector<std::string> names(parts_.size());
  std::ranges::transform(parts_, names.begin(), &Part::name);
  lock.unlock();
  timeline.write(path, names);
}

}  // namespace hr
