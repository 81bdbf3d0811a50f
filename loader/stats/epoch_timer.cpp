#include "loader/stats/epoch_timer.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace hr {
namespace {

/// What timing costs, in nanoseconds.
constexpr std::int64_t kCallCost = 300;
constexpr std::int64_t kTurnCost = 250;
constexpr std::int64_t kAsideCost = 80;

/// As `explain` shows it, but short, and numbered if a stage before it has the same name.
std::string name_of(const Stage& stage) {
  constexpr std::size_t kLongest = 60;
  const auto shown = [](const Stage* any) {
    std::string text = any->describe();
    if (text.size() <= kLongest) {
      return text;
    }
    std::size_t end = kLongest - 3;
    while (end > 0 && (text[end] & 0xC0) == 0x80) {
      --end;
    }
    return text.substr(0, end) + "...";
  };
  const std::string name = shown(&stage);
  const auto alike = std::ranges::count(timed_stages(&stage), name, shown);
  return printable(name) + (alike > 1 ? " #" + std::to_string(alike) : "");
}

bool has_foreign_source(const WorkPlan& work) {
  return work.pipe == nullptr || std::ranges::any_of(stages_of(*work.pipe), [](const Stage* it) {
           return it->inputs().empty() && it->foreign();
         });
}

}  // namespace

EpochTimer::EpochTimer(std::shared_ptr<TimeLog> time_log, const Plan& plan, std::int64_t since)
    : time_log_(std::move(time_log)),
      since_(since),
      inline_(plan.options.num_workers == 0),
      remote_(plan.make_pool != nullptr),
      turns_(plan.work->timed),
      calls_(plan.work->timed),
      setup_{.workers = plan.options.num_workers,
             .prefetch_factor = plan.options.num_workers > 0 ? plan.options.prefetch_factor : 0,
             .processes = plan.processes,
             .persistent = plan.options.persistent_workers,
             .tuned = plan.tuned,
             .remote = remote_,
             .foreign = plan.foreign,
             .own_datasets = plan.work->keeps_state} {
  time_log_->set_up(setup_);
  parts_.push_back(time_log_->part_named("dataset", has_foreign_source(*plan.work)));
  for (std::uint32_t activity = 1; activity < kActivities; ++activity) {
    parts_.push_back(activity);
  }
  for (const Stage* stage : timed_stages(plan.work->pipe.get())) {
    parts_.push_back(time_log_->part_named(name_of(*stage), stage->foreign()));
  }
}

void EpochTimer::started() {
  const std::scoped_lock lock(mutex_);
  const std::int64_t now = monotonic_nanoseconds();
  calls_.restart(now);
  const std::int64_t time = now - since_;
  time_log_->add_call({TimeLog::Call::Kind::start, since_, time, 0, time, 0, time}, setup_.workers);
}

void EpochTimer::set_workers(int workers, int prefetch_factor) {
  const std::scoped_lock lock(mutex_);
  setup_.workers = workers;
  setup_.prefetch_factor = prefetch_factor;
  time_log_->set_up(setup_);
}

void EpochTimer::take_times(Value& result) {
  if (std::optional<TaskTimes> times = TaskTimes::take(result)) {
    if (remote_) {
      // Its clock is another machine's.
      times->start = std::max<std::int64_t>(monotonic_nanoseconds() - times->duration, 0);
    }
    time_log_->add_task(*times, parts_);
  }
}

void EpochTimer::end_call(const Call& call) {
  const std::scoped_lock lock(mutex_);
  if (over_) {
    return;
  }
  over_ = call.last_;
  const std::int64_t now = monotonic_nanoseconds();
  const std::int64_t start = call.weight_ > 0 ? call.start_ : now;
  const std::int64_t loop = calls_.pay(now, kCallCost);
  const std::int64_t waited =
      std::min(std::max((now - start) * call.weight_, stalled_.exchange(0)), loop);
  const std::int64_t converting = call.converts_ != 0 ? (now - call.converts_) * call.weight_ : 0;
  using Kind = TimeLog::Call::Kind;
  time_log_->add_call({std::exchange(first_, false) ? Kind::first : Kind::later, start, now - start,
                       call.weight_, waited, std::min(converting, waited), loop},
                      setup_.workers);
}

void EpochTimer::end_turn(std::int64_t weight) {
  const std::int64_t now = monotonic_nanoseconds();
  const std::int64_t start = turn_start_.exchange(0);
  const std::int64_t own = std::max<std::int64_t>(now - start - aside_.exchange(0), 0);
  const std::int64_t most = turns_.pay(now, kTurnCost + kAsideCost * asides_.exchange(0));
  time_log_->add_order(start, own, std::min(own * weight, most));
}

}  // namespace hr
