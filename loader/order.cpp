#include "loader/order.h"

#include <algorithm>
#include <future>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/model/ticket.h"
#include "value/error_value.h"

namespace hr {
namespace {

class KeyOrder final : public Order {
 public:
  KeyOrder(KeyBatches batches, Key epoch, std::uint64_t rank, std::uint64_t world_size)
      : batches_(std::move(batches)), epoch_(epoch), position_(rank), stride_(world_size) {}

  std::optional<BatchTask> next() override {
    std::optional<List> keys = batches_();
    if (!keys) {
      return std::nullopt;
    }
    const std::uint64_t first = std::exchange(position_, position_ + keys->size() * stride_);
    return BatchTask{BatchTask::Kind::keys, epoch_, number_++, first, stride_, std::move(*keys)};
  }

 private:
  KeyBatches batches_;
  Key epoch_;
  std::uint64_t position_;
  std::uint64_t stride_;
  std::uint64_t number_ = 0;
};

class TicketOrder final : public Order {
 public:
  TicketOrder(StagePtr pipe, Counting counting, Key epoch, std::unique_ptr<Executor> executor)
      : pipe_(std::move(pipe)),
        stages_(stages_of(*pipe_)),
        counting_(counting),
        epoch_(epoch),
        executor_(std::move(executor)) {}

  std::optional<BatchTask> next() override {
    if (cursor_ == nullptr) {
      cursor_ = open_cursor(*pipe_, {epoch_, executor_.get()});
    }
    BatchTask task{BatchTask::Kind::tickets, epoch_, number_++, position_};
    while (task.items.size() < counting_.batch_size) {
      check_cancelled();
      std::optional<Ticket> ticket = cursor_->next();
      if (!ticket) {
        break;
      }
      task.items.push_back(pack_ticket(std::move(*ticket), stages_));
    }
    position_ += task.items.size();
    const bool enough = task.items.size() >= (counting_.drop_last ? counting_.batch_size : 1);
    return enough ? std::optional(std::move(task)) : std::nullopt;
  }

  bool reads() const override { return true; }

 private:
  StagePtr pipe_;
  std::vector<const Stage*> stages_;
  Counting counting_;
  Key epoch_;
  std::unique_ptr<Executor> executor_;
  std::unique_ptr<Cursor> cursor_;
  std::uint64_t number_ = 0;
  std::uint64_t position_ = 0;
};

class ReplicaOrder final : public Order {
 public:
  ReplicaOrder(int workers, Counting counting, Key epoch, std::uint64_t pass, bool in_order)
      : model_{.kind = BatchTask::Kind::pull,
               .epoch = epoch,
               .number = pass,
               .count = counting.batch_size,
               .drop_last = counting.drop_last},
        in_order_(in_order),
        pending_(static_cast<std::size_t>(workers)),
        exhausted_(pending_.size()) {}

  std::optional<BatchTask> next() override {
    std::optional<std::size_t> chosen;
    for (std::size_t step = 0; step < pending_.size(); ++step) {
      const std::size_t worker = (turn_ + step) % pending_.size();
      if (!exhausted_[worker] &&
          (!chosen || (!in_order_ && pending_[worker] < pending_[*chosen]))) {
        chosen = worker;
      }
    }
    if (!chosen) {
      return std::nullopt;
    }
    turn_ = *chosen + 1;
    ++pending_[*chosen];
    BatchTask task = model_;
    task.worker = static_cast<int>(*chosen);
    return task;
  }

  void taken(int worker, const BatchResult& result) override {
    const auto at = static_cast<std::size_t>(worker);
    --pending_[at];
    exhausted_[at] = exhausted_[at] || result.exhausted;
  }

 private:
  BatchTask model_;
  bool in_order_;
  std::vector<int> pending_;
  std::vector<bool> exhausted_;
  std::size_t turn_ = 0;
};

class PoolExecutor final : public Executor {
 public:
  PoolExecutor(std::weak_ptr<Pool> pool, const Stage& pipe, Key epoch, std::uint64_t group,
               int workers)
      : pool_(std::move(pool)),
        stages_(stages_of(pipe)),
        epoch_(epoch),
        group_(group),
        width_(workers == 0 ? 1 : 2 * static_cast<std::size_t>(workers)) {}

  Wait start(std::vector<Ticket> tickets, std::uint64_t number) override {
    BatchTask task{BatchTask::Kind::settle, epoch_, number, started_};
    started_ += tickets.size();
    for (Ticket& ticket : tickets) {
      task.items.push_back(pack_ticket(std::move(ticket), stages_));
    }
    auto promise = std::make_shared<std::promise<Outcome>>();
    if (const std::shared_ptr<Pool> pool = pool_.lock()) {
      pool->submit({std::move(task).pack(), kAnyWorker, group_,
                    [promise](Outcome outcome) { promise->set_value(std::move(outcome)); }});
    }
    // The promise is kept here too: a task that is dropped ends in a cancellation, not in its loss.
    return [this, promise] { return finish(promise->get_future()); };
  }

  std::size_t width() const override { return width_; }

 private:
  std::vector<Ticket> finish(std::future<Outcome> future) const {
    while (future.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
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
  std::vector<const Stage*> stages_;
  Key epoch_;
  std::uint64_t group_;
  std::size_t width_;
  std::uint64_t started_ = 0;
};

}  // namespace

KeyBatches key_batches(BatchSampler sampler, Key epoch) {
  Sampler::Order order = sampler.sampler().order(epoch);
  return [sampler = std::move(sampler), order = std::move(order),
          number = std::uint64_t{0}]() mutable -> std::optional<List> {
    if (number == sampler.size()) {
      return std::nullopt;
    }
    const std::vector<std::int64_t> indices = sampler.batch(order, number++);
    return List(indices.begin(), indices.end());
  };
}

std::unique_ptr<Order> key_order(KeyBatches batches, Key epoch, std::uint64_t rank,
                                 std::uint64_t world_size) {
  return std::make_unique<KeyOrder>(std::move(batches), epoch, rank, world_size);
}

std::unique_ptr<Order> ticket_order(StagePtr pipe, Counting counting, Key epoch,
                                    std::unique_ptr<Executor> executor) {
  return std::make_unique<TicketOrder>(std::move(pipe), counting, epoch, std::move(executor));
}

std::unique_ptr<Order> replica_order(int workers, Counting counting, Key epoch, std::uint64_t pass,
                                     bool in_order) {
  return std::make_unique<ReplicaOrder>(std::max(workers, 1), counting, epoch, pass, in_order);
}

std::unique_ptr<Executor> pool_executor(std::weak_ptr<Pool> pool, const Stage& pipe, Key epoch,
                                        std::uint64_t group, int workers) {
  return std::make_unique<PoolExecutor>(std::move(pool), pipe, epoch, group, workers);
}

}  // namespace hr
