#include "loader/epoch/pool_executor.h"

#include <algorithm>
#include <future>
#include <utility>

#include "base/cancellation.h"
#include "datapipes/model/ticket.h"
#include "loader/order/prefetch_hints.h"
#include "value/error_value.h"

namespace hr {
namespace {

/// Neighbours in a remote file share a request only if they are hinted together, and a block
/// shuffle puts them further apart than one task is long.
constexpr std::size_t kTasksHintedTogether = 8;

class PoolExecutor final : public Executor {
 public:
  PoolExecutor(const std::weak_ptr<Pool>& pool, const Plan& plan, Key epoch, std::uint64_t group,
               std::shared_ptr<EpochTimer> timer)
      : pool_(pool),
        timer_(std::move(timer)),
        hints_(plan, pool),
        stages_(stages_of(*plan.work->pipe)),
        epoch_(epoch),
        group_(group),
        width_(std::max<std::size_t>(2 * static_cast<std::size_t>(plan.options.num_workers), 1)) {}

  Wait start(std::vector<Ticket> tickets, std::uint64_t number) override {
    BatchTask task{BatchTask::Kind::settle, epoch_, number, started_};
    started_ += tickets.size();
    for (Ticket& ticket : tickets) {
      task.items.push_back(pack_ticket(std::move(ticket), stages_));
    }
    const bool remote = hints_.needed_for(task);
    auto promise = std::make_shared<std::promise<Outcome>>();
    held_.push_back({std::move(task), promise});
    // Each worker must have several groups to work on, however few tasks are under way.
    const auto under_way = static_cast<std::size_t>(waits_.use_count());
    if (!remote || held_.size() >= std::min(under_way / width(), kTasksHintedTogether)) {
      submit_held();
    }
    // The promise is kept here too: a task that is dropped ends in a cancellation, not in its loss.
    return [this, promise, counted = waits_] {
      if (std::ranges::count(held_, promise, &Held::promise) > 0) {
        submit_held();
      }
      return finish(promise->get_future());
    };
  }

  /// Remote bytes are worth asking for early even if there are no workers.
  std::size_t width() const override {
    return hints_.remote() ? std::max<std::size_t>(width_, 2) : width_;
  }

 private:
  struct Held {
    BatchTask task;
    std::shared_ptr<std::promise<Outcome>> promise;
  };

  void submit_held() {
    std::vector<Held> group = std::exchange(held_, {});
    BatchTask all{BatchTask::Kind::settle, epoch_};
    if (hints_.remote()) {
      for (const Held& held : group) {
        all.items.insert(all.items.end(), held.task.items.begin(), held.task.items.end());
      }
      hints_.give({&all});
    }
    const std::shared_ptr<Pool> pool = pool_.lock();
    if (pool == nullptr) {
      return;
    }
    const EpochTimer::Aside aside(*timer_, EpochTimer::Aside::When::without_workers);
    for (Held& held : group) {
      const auto done = [promise = held.promise, timer = timer_](Outcome outcome) {
        timer->take_times(outcome.result);
        promise->set_value(std::move(outcome));
      };
      held.task.hinted = all.hinted;
      pool->submit({std::move(held.task).pack(), kAnyWorker, group_, done, all.expected_by});
    }
  }

  std::vector<Ticket> finish(std::future<Outcome> future) const {
    for (const EpochTimer::Aside aside(*timer_, EpochTimer::Aside::When::always);
         future.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready;) {
      check_cancelled();
    }
    Outcome outcome = future.get();
    if (!outcome.error.is_none()) {
      throw_captured(outcome.error);
    }
    std::vector<Ticket> tickets;
    for (Value& packed : outcome.result.items()) {
      tickets.push_back(unpack_ticket(std::move(packed), stages_));
    }
    return tickets;
  }

  std::weak_ptr<Pool> pool_;
  std::shared_ptr<EpochTimer> timer_;
  Hints hints_;
  std::vector<const Stage*> stages_;
  Key epoch_;
  std::uint64_t group_;
  std::size_t width_;
  std::uint64_t started_ = 0;
  /// Not submitted yet.
  std::vector<Held> held_;
  /// Each Wait has a copy, so its count is that of the tasks under way.
  std::shared_ptr<const bool> waits_ = std::make_shared<const bool>();
};

}  // namespace

std::unique_ptr<Executor> pool_executor(const std::weak_ptr<Pool>& pool, const Plan& plan,
                                        Key epoch, std::uint64_t group,
                                        std::shared_ptr<EpochTimer> timer) {
  if (plan.work->pipe == nullptr) {
    return nullptr;
  }
  return std::make_unique<PoolExecutor>(pool, plan, epoch, group, std::move(timer));
}

}  // namespace hr
