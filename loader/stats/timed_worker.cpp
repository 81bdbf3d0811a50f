#include "loader/stats/timed_worker.h"

#include <algorithm>
#include <ctime>
#include <utility>

#include "base/stage_clock.h"
#include "datapipes/stages/map.h"
#include "loader/stats/timing_budget.h"

namespace hr {
namespace {

/// What timing costs, both ends of the note included.
constexpr std::int64_t kTaskCost = 1000;
constexpr std::int64_t kPartsCost = 3000;
constexpr std::int64_t kReadingCost = 35;

/// Further ones count as the dataset.
constexpr std::size_t kMostStages = 256;

std::int64_t time_on_core() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

class TimedWorker final : public Worker {
 public:
  TimedWorker(std::unique_ptr<Worker> worker, int index, const std::vector<const Stage*>& stages)
      : worker_(std::move(worker)), index_(index), stages_(stages.begin(), stages.end()) {}

  Value run(Value task, const TaskContext& context) override {
    const std::int64_t weight = tasks_.due();
    if (weight == 0) {
      return worker_->run(std::move(task), context);
    }
    TaskTimes times{.start = monotonic_nanoseconds(), .tasks = weight};
    since_parts_ += weight;
    const bool apart = parts_.due() > 0;
    std::int64_t readings = 0;
    Value result = apart ? run_apart(std::move(task), context, times, readings)
                         : worker_->run(std::move(task), context);
    const std::int64_t now = monotonic_nanoseconds();
    times.duration = now - times.start;
    times.all = std::min(times.duration * weight, tasks_.pay(now, kTaskCost));
    if (apart) {
      parts_.pay(now, kPartsCost + readings * kReadingCost);
      times.parts_weight = std::exchange(since_parts_, 0);
    }
    result.items().push_back(tuple_of(index_, times.start, times.duration, times.tasks, times.all,
                                      times.parts_weight, times.on_core,
                                      List(times.parts.begin(), times.parts.end())));
    return result;
  }

  void expect(const Value& hints) override { worker_->expect(hints); }

 private:
  Value run_apart(Value task, const TaskContext& context, TaskTimes& times,
                  std::int64_t& readings) {
    const std::int64_t before = time_on_core();
    StageClock clock(stages_);
    Value result = worker_->run(std::move(task), context);
    times.parts = clock.nanoseconds();
    times.on_core = time_on_core() - before;
    readings = clock.readings();
    return result;
  }

  std::unique_ptr<Worker> worker_;
  int index_;
  std::vector<const void*> stages_;
  TimingBudget tasks_{true};
  TimingBudget parts_{true};
  std::int64_t since_parts_ = 0;
};

}  // namespace

std::optional<TaskTimes> TaskTimes::take(Value& result) {
  if (!result.is_sequence() || result.items().empty() ||
      result.items().back().kind() != Value::Kind::tuple) {
    return std::nullopt;
  }
  const Value note = std::move(result.items().back());
  result.items().pop_back();
  TaskTimes times{static_cast<int>(note[0].as_int()),
                  note[1].as_int(),
                  note[2].as_int(),
                  note[3].as_int(),
                  note[4].as_int(),
                  note[5].as_int(),
                  note[6].as_int()};
  for (const Value& part : note[7].items()) {
    times.parts.push_back(part.as_int());
  }
  return times;
}

std::vector<const Stage*> timed_stages(const Stage* pipe) {
  std::vector<const Stage*> stages =
      pipe == nullptr ? std::vector<const Stage*>() : stages_of(*pipe);
  std::erase_if(stages, [](const Stage* stage) {
    const auto* iter = dynamic_cast<const IterPipe*>(stage);
    return transform_in(*stage) == nullptr && (iter == nullptr || !iter->regroups());
  });
  stages.resize(std::min(stages.size(), kMostStages));
  return stages;
}

std::unique_ptr<Worker> timed_worker(std::unique_ptr<Worker> worker, int index, const Stage* pipe) {
  return std::make_unique<TimedWorker>(std::move(worker), index, timed_stages(pipe));
}

}  // namespace hr
