#include "loader/order/schedule.h"

#include <algorithm>
#include <utility>

#include "base/cancellation.h"
#include "value/error_value.h"

namespace hr {
namespace {

/// How far ahead of the pool remote samples are asked for, at least; and at most twice that.
constexpr std::uint64_t kSamplesAhead = 512;
constexpr std::uint64_t kTasksAheadPerWorker = 2;

}  // namespace

Schedule::Schedule(std::unique_ptr<Order> order, const Plan& plan, Position from,
                   std::weak_ptr<Pool> pool)
    : order_(std::move(order)),
      from_(std::move(from)),
      hints_(plan, std::move(pool)),
      least_tasks_(kTasksAheadPerWorker *
                   static_cast<std::uint64_t>(std::max(plan.options.num_workers, 1))),
      made_(from_.mark.batches) {}

std::optional<Schedule::Item> Schedule::next() {
  if (!hints_.remote()) {
    std::optional<Item> item = make();
    // By itself, so that the first batch does not queue behind later ones.
    if (item && hints_.needed_for(item->task)) {
      hints_.give({&item->task});
    }
    return item;
  }
  if (samples_ahead_ <= kSamplesAhead || ahead_.size() <= least_tasks_) {
    run_ahead();
  }
  if (ahead_.empty()) {
    if (error_) {
      std::rethrow_exception(std::exchange(error_, nullptr));
    }
    return std::nullopt;
  }
  Item item = std::move(ahead_.front());
  ahead_.pop_front();
  samples_ahead_ -= item.task.items.size();
  return item;
}

std::optional<Schedule::Item> Schedule::make() {
  const std::uint64_t first = made_;
  while (std::optional<BatchTask> task = order_->next()) {
    const Tally tally = order_->take_tally();
    if (!from_.is_ahead(made_++)) {
      return Item{std::move(*task), first, order_->mark(), tally};
    }
    check_cancelled();
  }
  return std::nullopt;
}

void Schedule::run_ahead() {
  // The lead grows by steps, since a stream may take its time over each task.
  const std::size_t most = 2 * ahead_.size() + 4;
  std::vector<BatchTask*> fresh;
  try {
    while (!ended_ && ahead_.size() < most &&
           (samples_ahead_ < 2 * kSamplesAhead || ahead_.size() <= least_tasks_)) {
      std::optional<Item> item = make();
      ended_ = !item;
      if (item) {
        samples_ahead_ += item->task.items.size();
        fresh.push_back(&ahead_.emplace_back(std::move(*item)).task);
      }
    }
  } catch (const std::exception&) {
    if (is_interruption(std::current_exception())) {
      throw;
    }
    error_ = std::current_exception();
    ended_ = true;
  }
  hints_.give(fresh);
}

}  // namespace hr
