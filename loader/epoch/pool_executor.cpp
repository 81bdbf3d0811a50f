#include "loader/epoch/pool_executor.h"

#include <future>
#include <utility>

#include "base/cancellation.h"
#include "datapipes/model/ticket.h"
#include "loader/order/prefetch_hints.h"
#include "value/error_value.h"

namespace hr {
namespace {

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
    if (hints_.needed_for(task)) {
      hints_.give({&task});
    }
    auto promise = std::make_shared<std::promise<Outcome>>();
    if (const std::shared_ptr<Pool> pool = pool_.lock()) {
      const int expected_by = task.expected_by;
      const auto done = [promise, timer = timer_](Outcome outcome) {
        timer->take_times(outcome.result);
        promise->set_value(std::move(outcome));
      };
      const EpochTimer::Aside aside(*timer_, EpochTimer::Aside::When::without_workers);
      pool->submit({std::move(task).pack(), kAnyWorker, group_, done, expected_by});
    }
    // The promise is kept here too: a task that is dropped ends in a cancellation, not in its loss.
    return [this, promise] { return finish(promise->get_future()); };
  }

  std::size_t width() const override { return width_; }

 private:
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
