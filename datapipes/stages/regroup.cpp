#include "datapipes/stages/regroup.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/model/ticket.h"
#include "datapipes/stages/state.h"
#include "value/error_value.h"
#include "value/object.h"

namespace hr {
namespace {

/// Another run, or another rank, would have that sample, and might make no ticket of it or several.
/// So nothing that comes after it can be ordered.
void throw_network_failure(const Ticket& result) {
  if (result.error.is_none()) {
    return;
  }
  try {
    throw_captured(result.error);
  } catch (const NetworkError&) {
    throw;
  } catch (const std::exception&) {
    return;
  }
}

/// The results of a stage's work, in order.
class Results {
 public:
  struct Start {
    std::uint64_t position;
    Value state;
  };

  /// A place between two results, cheap to take.
  struct Mark {
    std::shared_ptr<const Start> start;
    std::size_t taken = 0;
  };

  Results(const Regrouping& stage, const Run& run)
      : stage_(stage),
        input_(open_cursor(*stage.inputs().front(), run)),
        epoch_(run.epoch),
        // Two stages with no random step between them have the same order key.
        seeds_(stage.order_key(run.epoch).fold(stages_of(stage).size()).fold(stage.share().rank)),
        executor_(stage.regroups() ? run.executor : nullptr) {}

  std::optional<Ticket> next() {
    while (true) {
      read_ahead();
      if (chunks_.empty()) {
        return std::nullopt;
      }
      Chunk& chunk = chunks_.front();
      if (chunk.wait) {
        chunk.tickets = std::exchange(chunk.wait, nullptr)();
        adapt(chunk.tickets);
      }
      check_state(taken_ <= chunk.tickets.size(), stage_);
      if (taken_ < chunk.tickets.size()) {
        return take(chunk);
      }
      const std::exception_ptr error = chunk.input_error;
      pop();
      if (error) {
        std::rethrow_exception(error);
      }
      check_cancelled();
    }
  }

  Mark mark() const { return {chunks_.empty() ? start() : chunks_.front().start, taken_}; }

  void restore(std::uint64_t position, const Value& state, std::size_t taken) {
    input_->restore(state);
    position_ = position;
    filling_.start = std::make_shared<const Start>(Start{position, state});
    taken_ = taken;
  }

 private:
  struct Chunk {
    std::shared_ptr<const Start> start;
    std::vector<Ticket> tickets;
    Executor::Wait wait;
    std::exception_ptr input_error;  // kept until the samples before it are out
  };

  const std::shared_ptr<const Start>& start() const {
    if (filling_.start == nullptr) {
      filling_.start = std::make_shared<const Start>(Start{position_, input_->save()});
    }
    return filling_.start;
  }

  Ticket take(Chunk& chunk) {
    Ticket result = std::move(chunk.tickets[taken_++]);
    if (taken_ == chunk.tickets.size() && !chunk.input_error) {
      pop();
    }
    if (executor_ == nullptr && stage_.regroups()) {
      result = settle(std::move(result), epoch_);
    }
    throw_network_failure(result);
    return result;
  }

  void pop() {
    chunks_.pop_front();
    taken_ = 0;
  }

  // A chunk waits in the workers' queue behind whole batches. If it is light, so is its work, and
  // many must be under way for the next batches to be ready when those are done.
  void adapt(const std::vector<Ticket>& results) {
    constexpr std::size_t kDeepest = 16;
    constexpr std::size_t kBytes = std::size_t{8} << 20;
    std::size_t bytes = 1;
    for (const Ticket& result : results) {
      bytes += footprint(result.value);
    }
    depth_ = std::clamp<std::size_t>(kBytes / bytes, 1, std::min(2 * depth_, kDeepest));
  }

  void read_ahead() {
    const std::size_t width = executor_ == nullptr ? 1 : executor_->width();
    while (!ended_ && chunks_.size() < (width == 1 ? 1 : width * depth_)) {
      const std::uint64_t position = start()->position;
      const bool ended = fill();
      stage_.prepare(filling_.tickets, position, epoch_);
      if (executor_ != nullptr && !filling_.tickets.empty()) {
        for (Ticket& ticket : filling_.tickets) {
          pin_epoch(ticket, epoch_);
        }
        filling_.wait =
            executor_->start(std::exchange(filling_.tickets, {}), seeds_.fold(position).bits());
      }
      chunks_.push_back(std::exchange(filling_, {}));
      ended_ = ended;
    }
  }

  /// Whether the input has ended.
  bool fill() {
    try {
      while (!filling_.input_error && filling_.tickets.size() < stage_.chunk_size()) {
        std::optional<Ticket> ticket = input_->next();
        if (!ticket) {
          return true;
        }
        filling_.tickets.push_back(std::move(*ticket));
        ++position_;
      }
    } catch (const std::exception&) {
      if (is_interruption(std::current_exception())) {
        throw;
      }
      filling_.input_error = std::current_exception();
    }
    return false;
  }

  const Regrouping& stage_;
  std::unique_ptr<Cursor> input_;
  Key epoch_;
  Key seeds_;
  Executor* executor_;
  std::deque<Chunk> chunks_;
  mutable Chunk filling_;  // its start is saved when first asked for
  std::uint64_t position_ = 0;
  std::size_t taken_ = 0;  // from the first chunk
  std::size_t depth_ = 1;
  bool ended_ = false;
};

class WindowCursor final : public Cursor {
 public:
  WindowCursor(const Regrouping& stage, const Run& run)
      : stage_(stage), results_(stage, run), key_(stage.order_key(run.epoch)) {}

  std::optional<Ticket> next() override {
    while (output_.empty()) {
      check_cancelled();
      Results::Mark before = results_.mark();
      std::optional<Ticket> result = results_.next();
      if (!result && window_.results.empty()) {
        return std::nullopt;
      }
      if (!result) {
        close(true);
      } else if (!result->error.is_none()) {
        given_ += first_ ? 1 : 0;
        return result;
      } else {
        hold(std::move(*result), std::move(before));
      }
    }
    Ticket ticket = std::move(output_.back());
    output_.pop_back();
    ++given_;
    if (output_.empty()) {
      open_window();
    }
    return ticket;
  }

  Value save() const override {
    const Results::Mark mark = first_ ? *first_ : results_.mark();
    return list_of(mark.start->position, mark.start->state, mark.taken, number_, window_.skip,
                   given_);
  }

  void restore(const Value& state) override {
    const List& items = state_items(state, 6, stage_);
    const std::uint64_t number = state_count(items[3], stage_);
    const std::uint64_t given = state_count(items[5], stage_);
    number_ = number;
    window_.skip = state_count(items[4], stage_);
    results_.restore(state_count(items[0], stage_), items[1],
                     state_count(items[2], stage_, stage_.chunk_size()));
    while (given_ < given) {
      check_state(next() && first_ && number_ == number, stage_);
    }
  }

 private:
  void hold(Ticket result, Results::Mark before) {
    const std::uint64_t weight = stage_.weight(result);
    if (weight == 0) {
      return;
    }
    if (window_.results.empty()) {
      check_state(window_.skip < weight, stage_);
      first_ = before;
    }
    last_ = std::move(before);
    weight_ += weight;
    window_.results.push_back(std::move(result));
    if (weight_ - window_.skip >= stage_.capacity()) {
      close(false);
    }
  }

  void close(bool last) {
    // Stages that hold one result draw nothing, and are spared the cost of a key for each.
    window_.key = stage_.capacity() > 1 ? key_.fold(number_) : key_;
    window_.last = last;
    used_ = stage_.regroup(window_, output_);
    std::ranges::reverse(output_);
    if (output_.empty()) {
      open_window();
    }
  }

  void open_window() {
    ++number_;
    given_ = 0;
    window_.skip = used_;
    window_.results.erase(window_.results.begin(), window_.results.end() - (used_ > 0 ? 1 : 0));
    weight_ = used_ > 0 ? stage_.weight(window_.results.front()) : 0;
    first_ = used_ > 0 ? std::optional(last_) : std::nullopt;
  }

  const Regrouping& stage_;
  Results results_;
  Key key_;
  Regrouping::Window window_;
  std::optional<Results::Mark> first_;  // before the window's first result, once it has one
  Results::Mark last_;
  std::vector<Ticket> output_;  // the next is at the back
  std::uint64_t number_ = 0;
  std::uint64_t weight_ = 0;
  std::uint64_t used_ = 0;
  std::uint64_t given_ = 0;  // since `first_`
};

}  // namespace

std::unique_ptr<Cursor> Regrouping::open(const Run& run) const {
  return std::make_unique<WindowCursor>(*this, run);
}

void Regrouping::prepare(std::vector<Ticket>& chunk, std::uint64_t position, Key /*epoch*/) const {
  for (Ticket& ticket : chunk) {
    ticket.steps.push_back({this, position++});
  }
}

Ticket failed_ticket(std::string name) {
  if (is_interruption(std::current_exception())) {
    throw;
  }
  Ticket ticket(std::move(name));
  ticket.error = capture_error(std::current_exception());
  return ticket;
}

}  // namespace hr
