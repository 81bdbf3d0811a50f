#include "loader/work/batch_worker.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/stage_clock.h"
#include "datapipes/model/ticket.h"
#include "datapipes/storage/file.h"
#include "datapipes/storage/prefetch.h"
#include "datapipes/storage/read_ahead.h"
#include "loader/order/prefetch_hints.h"
#include "loader/stats/timed_worker.h"
#include "loader/work/assembler.h"
#include "value/error_value.h"
#include "value/object.h"

namespace hr {
namespace {

class KeyedSamples final : public Samples {
 public:
  KeyedSamples(const BatchTask& task, const WorkPlan& work, Allocator& allocator)
      : task_(task), work_(work), pipe_(*as_map(*work.pipe)), allocator_(allocator) {}

  /// Gets all at once, if the pipe can. If that fails and a policy may forgive the sample at
  /// fault, they are got again one by one to find it.
  Fetched& fetch_all(bool stacks, const TaskContext& context) {
    context.at(kAllItems);
    try {
      fetched_ = pipe_.find_all(task_.items, stacks ? &allocator_ : nullptr,
                                [&context](std::int64_t item) { context.at(item); });
    } catch (const NetworkError&) {
      throw;
    } catch (const std::exception&) {
      if (!work_.on_error || is_interruption(std::current_exception())) {
        throw;
      }
    }
    return fetched_;
  }

  std::size_t size() const override { return task_.items.size(); }
  std::uint64_t substitutes() const override {
    return work_.replace_from_dataset ? pipe_.size() : 0;
  }

  Value fetch(std::size_t i, std::size_t row) override {
    if (i == row && i < fetched_.samples.size()) {
      return std::move(fetched_.samples[i]);
    }
    if (i == row && i == fetched_.samples.size() && fetched_.error) {
      std::rethrow_exception(fetched_.error);
    }
    const Place place{task_.epoch, task_.position + row * task_.stride, &allocator_};
    if (i >= size()) {
      return pipe_.get(i - size(), place);
    }
    return task_.unchecked ? pipe_.get(static_cast<std::uint64_t>(task_.items[i].as_int()), place)
                           : pipe_.find(task_.items[i], place);
  }

 private:
  const BatchTask& task_;
  const WorkPlan& work_;
  const MapPipe& pipe_;
  Allocator& allocator_;
  Fetched fetched_;
};

class TicketedSamples final : public Samples {
 public:
  TicketedSamples(const BatchTask& task, const std::vector<const Stage*>& stages,
                  Allocator& allocator)
      : task_(task), stages_(stages), allocator_(allocator) {}

  std::size_t size() const override { return task_.items.size(); }
  Value fetch(std::size_t i, std::size_t /*row*/) override {
    return redeem(unpack_ticket(task_.items[i], stages_), task_.epoch, allocator_);
  }

 private:
  const BatchTask& task_;
  const std::vector<const Stage*>& stages_;
  Allocator& allocator_;
};

/// Samples that are already in hand, as tickets so that they can be errors.
class HeldSamples final : public Samples {
 public:
  /// `number` counts the items of the replica's pass.
  void add(std::int64_t number, Ticket ticket) { held_.emplace_back(number, std::move(ticket)); }
  void keep_only_errors() {
    std::erase_if(held_, [](const auto& it) { return it.second.error.is_none(); });
  }

  std::size_t size() const override { return held_.size(); }
  Value fetch(std::size_t i, std::size_t /*row*/) override {
    return redeem(held_[i].second, Key());
  }
  std::int64_t item(std::size_t i) const override { return held_[i].first; }

 private:
  std::vector<std::pair<std::int64_t, Ticket>> held_;
};

class BatchWorker final : public Worker {
 public:
  BatchWorker(std::shared_ptr<const WorkPlan> work, const WorkerIdentity& identity)
      : work_(std::move(work)),
        stages_(work_->pipe ? stages_of(*work_->pipe) : std::vector<const Stage*>()),
        guest_(work_->guest ? work_->guest(identity) : nullptr) {}

  Value run(Value payload, const TaskContext& context) override {
    const KeepFilesOpen kept;
    BatchTask task = BatchTask::unpack(std::move(payload));
    // A single sample has none to be read beside, and may be quicker than asking.
    if (const auto ahead = task.items.size() > 1 ? std::make_optional<ReadAhead>() : std::nullopt;
        task.hinted || (ahead && is_reading_ahead())) {
      // Remote ones again, since hints expire, and die with a worker.
      const PrefetchGroup group;
      expect_all(task, *work_->pipe, stages_);
    }
    const auto body = [&]() -> Value {
      switch (task.kind) {
        case BatchTask::Kind::keys:
          return with_state(from_keys(task, context));
        case BatchTask::Kind::tickets:
          return from_tickets(task, context).pack();
        case BatchTask::Kind::settle:
          return settle_all(task, context);
        case BatchTask::Kind::pull:
          break;
      }
      return with_state(from_replica(task, context));
    };
    return guest_ ? guest_->perform(key_of(task), body) : body();
  }

  void expect(const Value& task) override {
    const PrefetchGroup group;
    expect_all(BatchTask::unpack(task), *work_->pipe, stages_);
  }

 private:
  /// A stage that regroups has put its own rank into the number, since one that comes before
  /// `shard` must draw alike on all ranks.
  Key key_of(const BatchTask& task) const {
    const Key key = task.epoch.fold(task.number);
    const Share share = work_->pipe ? work_->pipe->share() : Share();
    const bool by_rank = share.world_size > 1 && task.kind != BatchTask::Kind::settle;
    return by_rank ? key.fold(share.rank) : key;
  }

  Value with_state(BatchResult result) const {
    if (work_->keeps_state) {
      result.dataset = guest_->save(pulled_, result.exhausted);
    }
    return std::move(result).pack();
  }

  BatchResult from_keys(const BatchTask& task, const TaskContext& context) const {
    const Collate& rules = work_->collate;
    const bool stacks =
        work_->form == WorkPlan::Form::collated && !task.unchecked && is_strict(rules);
    std::optional<Value> batch = stacks ? gather(task, context) : std::nullopt;
    KeyedSamples samples(task, *work_, context.allocator());
    if (!batch && work_->form != WorkPlan::Form::single && !task.unchecked) {
      Fetched& fetched = samples.fetch_all(stacks, context);
      const Timed timed(Activity::collate);
      batch = !fetched.whole ? std::move(fetched.batch)
              : work_->finish
                  ? work_->finish(std::move(*fetched.whole))
                  : collate(lowered(*fetched.whole).items(), rules, context.allocator());
    }
    if (batch) {
      return {.batch = std::move(batch), .samples = task.items.size()};
    }
    return assemble(samples, task, *work_, context);
  }

  std::optional<Value> gather(const BatchTask& task, const TaskContext& context) const {
    const auto is_index = [](const Value& key) { return key.kind() == Value::Kind::integer; };
    if (task.items.empty() || !std::ranges::all_of(task.items, is_index)) {
      return std::nullopt;
    }
    const Timed timed(Activity::collate);
    std::vector<std::int64_t> indices(task.items.size());
    std::ranges::transform(task.items, indices.begin(), &Value::as_int);
    return as_map(*work_->pipe)->gather(indices, context.allocator());
  }

  BatchResult from_tickets(const BatchTask& task, const TaskContext& context) const {
    TicketedSamples samples(task, stages_, context.allocator());
    BatchResult result = assemble(samples, task, *work_, context);
    result.dropped = task.drop_last;
    return result;
  }

  Value settle_all(BatchTask& task, const TaskContext& context) const {
    for (std::size_t i = 0; i < task.items.size(); ++i) {
      context.at(static_cast<std::int64_t>(i));
      Ticket ticket = unpack_ticket(std::move(task.items[i]), stages_);
      task.items[i] = pack_ticket(settle(std::move(ticket), task.epoch), stages_);
    }
    return std::move(task.items);
  }

  BatchResult from_replica(BatchTask& task, const TaskContext& context) {
    HeldSamples samples;
    task.position = static_cast<std::uint64_t>(pass_ == task.number ? pulled_ : 0);
    try {
      if (std::exchange(pass_, task.number) != task.number) {
        pulled_ = 0;
        replica_ = nullptr;
        replica_ = guest_->open_replica(task.epoch);
      }
      pull(task.count, samples, context);
    } catch (const std::exception&) {
      replica_ = nullptr;
      if (is_interruption(std::current_exception())) {
        throw;
      }
      Value error = capture_error(std::current_exception());
      add_note(error, "in " + task.name(pulled_, *work_) + ", which ends it");
      return {.error = std::move(error), .exhausted = true};
    }
    if (!fills_batch(samples.size(), task.count, task.drop_last)) {
      // An error is reported even from a batch that is dropped.
      samples.keep_only_errors();
    }
    BatchResult result =
        samples.size() > 0 ? assemble(samples, task, *work_, context) : BatchResult();
    result.exhausted = replica_ == nullptr;
    return result;
  }

  void pull(std::uint64_t count, HeldSamples& samples, const TaskContext& context) {
    for (; replica_ != nullptr && samples.size() < count; ++pulled_) {
      context.at(pulled_);
      Ticket ticket;
      try {
        std::optional<Value> sample = replica_->next();
        if (!sample) {
          replica_ = nullptr;
          return;
        }
        ticket.value = std::move(*sample);
      } catch (const std::exception&) {
        if (!replica_->survives_errors() || is_interruption(std::current_exception())) {
          throw;
        }
        ticket.error = capture_error(std::current_exception());
      }
      samples.add(pulled_, std::move(ticket));
    }
  }

  std::shared_ptr<const WorkPlan> work_;
  std::vector<const Stage*> stages_;
  std::unique_ptr<Guest> guest_;
  std::unique_ptr<Replica> replica_;
  std::optional<std::uint64_t> pass_;
  std::int64_t pulled_ = 0;
};

}  // namespace

Work batch_workers(std::shared_ptr<const WorkPlan> work) {
  return [work = std::move(work)](const WorkerIdentity& identity) {
    std::unique_ptr<Worker> worker = std::make_unique<BatchWorker>(work, identity);
    if (work->timed) {
      worker = timed_worker(std::move(worker), identity.index, work->pipe.get());
    }
    return worker;
  };
}

}  // namespace hr
