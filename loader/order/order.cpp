#include "loader/order/order.h"

#include <algorithm>
#include <utility>

#include "base/cancellation.h"
#include "datapipes/model/ticket.h"
#include "datapipes/sharding/elastic.h"
#include "value/error_value.h"

namespace hr {
namespace {

class SamplerKeys final : public KeySource {
 public:
  SamplerKeys(const Sampler& sampler, Counting counting, Key key)
      : order_(sampler.order(key)), size_(sampler.size()), counting_(counting) {}

  std::optional<List> next() override {
    if (left_out()) {
      return std::nullopt;
    }
    const std::uint64_t end = position_ + std::min(counting_.batch_size, size_ - position_);
    List keys;
    keys.reserve(end - position_);
    while (position_ < end) {
      keys.emplace_back(order_(position_++));
    }
    return keys;
  }

  void seek(std::uint64_t count) override { position_ = std::min(count, size_); }

  std::optional<std::uint64_t> left_out() const override {
    const std::uint64_t left = size_ - position_;
    const bool more = fills_batch(left, counting_.batch_size, counting_.drop_last);
    return more ? std::nullopt : std::optional(left);
  }

 private:
  Sampler::Order order_;
  std::uint64_t size_;
  Counting counting_;
  std::uint64_t position_ = 0;
};

/// What the two orders of a pipe share.
class PipeOrder : public Order {
 public:
  PipeOrder(const Plan& plan, Key epoch, const Position& from)
      : pipe_(plan.work->pipe),
        epoch_(epoch),
        start_(from.start),
        batches_(from.mark.batches),
        samples_(from.mark.samples) {}

  Tally take_tally() override { return std::exchange(tally_, {}); }

 protected:
  template <class Save>
  Mark mark_with(const Save& save) {
    Mark mark{batches_, samples_};
    try {
      mark.cursor = save();
    } catch (const std::exception&) {
      if (is_interruption(std::current_exception())) {
        throw;
      }
      // Only those who ask for a state need to hear of it.
      mark.error = std::current_exception();
    }
    return mark;
  }

  /// `left_out` is what drop_last took, which a sharded pipe's samples need in order to add up.
  void count_end(std::uint64_t left_out) {
    if (!std::exchange(counted_, true)) {
      const Tally fixed = leftover_of(*pipe_, start_);
      tally_.repeated += fixed.repeated;
      tally_.dropped += fixed.dropped + (is_sharded(*pipe_) ? left_out : 0);
    }
  }

  StagePtr pipe_;
  Key epoch_;
  std::uint64_t start_;
  std::uint64_t batches_;
  std::uint64_t samples_;
  /// The position of the item from which `samples_` counts.
  std::uint64_t first_ = 0;
  Tally tally_;
  bool counted_ = false;
};

class KeyOrder final : public PipeOrder {
 public:
  KeyOrder(const Plan& plan, Key epoch, const Position& from, HostKeys keys)
      : PipeOrder(plan, epoch, from),
        keys_(std::move(keys)),
        tied_(plan.work->keeps_state ? std::max(plan.options.num_workers, 1) : 0) {
    if (start_ > 0) {
      const auto [first, end] = Elasticity(*pipe_).items_from(start_);
      first_ = first;
      keys_.source = key_source(SequentialSampler(end), plan.counting, Key());
    } else if (keys_.source == nullptr) {
      const BatchSampler batches = plan.batch_sampler();
      keys_.source = key_source(batches.sampler(), {batches.batch_size(), batches.drop_last()},
                                sampler_key(epoch));
    }
    keys_.source->seek(first_ + samples_);
    // The run that gave the last batch has counted.
    counted_ = batches_ > 0 && keys_.source->left_out();
  }

  std::optional<BatchTask> next() override {
    std::optional<List> keys = keys_.source->next();
    if (const std::optional<std::uint64_t> left_out = keys_.source->left_out(); left_out || !keys) {
      count_end(left_out.value_or(0));
    }
    if (!keys) {
      return std::nullopt;
    }
    BatchTask task{.kind = BatchTask::Kind::keys,
                   .epoch = epoch_,
                   .number = batches_++,
                   .position = (first_ + samples_) * keys_.world_size + keys_.rank,
                   .stride = keys_.world_size,
                   .items = std::move(*keys),
                   .unchecked = start_ > 0};
    samples_ += task.items.size();
    if (tied_ > 0) {
      task.worker = static_cast<int>(task.number % static_cast<std::uint64_t>(tied_));
    }
    return task;
  }

  Mark mark() override {
    return mark_with([this] { return keys_.source->save(); });
  }

 private:
  HostKeys keys_;
  int tied_;
};

class TicketOrder final : public PipeOrder {
 public:
  TicketOrder(const Plan& plan, Key epoch, const Position& from, std::unique_ptr<Executor> executor)
      : PipeOrder(plan, epoch, from),
        stages_(stages_of(*pipe_)),
        counting_(plan.counting),
        forgiving_(plan.work->on_error != nullptr),
        saved_(from.mark.cursor),
        executor_(std::move(executor)) {
    if (start_ > 0) {
      first_ = elasticity_.emplace(*pipe_).first_item(start_);
    }
  }

  std::optional<BatchTask> next() override {
    if (cursor_ == nullptr) {
      open();
    }
    std::vector<Ticket> tickets = take_batch();
    BatchTask task{BatchTask::Kind::tickets, epoch_, batches_, first_ + samples_};
    if (!fills_batch(tickets.size(), counting_.batch_size, counting_.drop_last)) {
      // A damaged file is reported even from a batch that is dropped.
      const std::size_t sound =
          std::erase_if(tickets, [](const Ticket& ticket) { return ticket.error.is_none(); });
      count_end(sound);
      task.drop_last = true;
    }
    if (tickets.empty()) {
      return std::nullopt;
    }
    ++batches_;
    samples_ += tickets.size();
    task.items.reserve(tickets.size());
    for (Ticket& ticket : tickets) {
      if (elasticity_) {
        elasticity_->renumber(ticket, start_);
      }
      task.items.push_back(pack_ticket(std::move(ticket), stages_));
    }
    return task;
  }

  Mark mark() override {
    return mark_with([this] { return cursor_->save(); });
  }

  bool reads() const override { return true; }

 private:
  void open() {
    cursor_ = open_cursor(
        *pipe_,
        {.epoch = epoch_, .executor = executor_.get(), .forgiving = forgiving_, .tally = &tally_});
    if (!saved_.is_none()) {
      cursor_->restore(saved_);
      // What it read again was counted when it was first read.
      tally_ = {};
    }
  }

  std::vector<Ticket> take_batch() {
    std::vector<Ticket> tickets;
    while (tickets.size() < std::max<std::uint64_t>(counting_.batch_size, 1)) {
      check_cancelled();
      std::optional<Ticket> ticket = cursor_->next();
      if (!ticket) {
        break;
      }
      if (counting_.batch_size == 0 && !ticket->parts.empty()) {
        return std::move(ticket->parts);
      }
      tickets.push_back(std::move(*ticket));
    }
    return tickets;
  }

  std::vector<const Stage*> stages_;
  Counting counting_;
  bool forgiving_;
  Value saved_;
  std::optional<Elasticity> elasticity_;
  std::unique_ptr<Executor> executor_;
  std::unique_ptr<Cursor> cursor_;
};

/// Reads the workers' replicas round robin, or, if not `in_order`, whichever is least behind.
class ReplicaOrder final : public Order {
 public:
  ReplicaOrder(const Plan& plan, Key epoch, const Position& from, std::uint64_t pass)
      : model_{.kind = BatchTask::Kind::pull,
               .epoch = epoch,
               .number = pass,
               .count = plan.counting.batch_size,
               .drop_last = plan.counting.drop_last},
        in_order_(plan.options.in_order),
        pending_(static_cast<std::size_t>(std::max(plan.options.num_workers, 1))),
        exhausted_(pending_.size()),
        turn_(from.turn % pending_.size()),
        batches_(from.mark.batches) {}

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
    ++batches_;
    BatchTask task = model_;
    task.worker = static_cast<int>(*chosen);
    return task;
  }

  /// The workers say where they stand themselves, with each result.
  Mark mark() override { return {batches_}; }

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
  std::size_t turn_;
  std::uint64_t batches_;
};

}  // namespace

std::shared_ptr<KeySource> key_source(const Sampler& sampler, Counting counting, Key key) {
  return std::make_shared<SamplerKeys>(sampler, counting, key);
}

std::unique_ptr<Order> make_order(const Plan& plan, Key epoch, const Position& from, HostKeys keys,
                                  std::unique_ptr<Executor> executor, std::uint64_t pass) {
  if (plan.work->pipe == nullptr) {
    return std::make_unique<ReplicaOrder>(plan, epoch, from, pass);
  }
  if (as_map(*plan.work->pipe) == nullptr) {
    return std::make_unique<TicketOrder>(plan, epoch, from, std::move(executor));
  }
  return std::make_unique<KeyOrder>(plan, epoch, from, std::move(keys));
}

}  // namespace hr
