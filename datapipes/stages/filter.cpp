#include "datapipes/stages/filter.h"

#include <deque>
#include <utility>

#include "base/cancellation.h"
#include "datapipes/model/ticket.h"
#include "datapipes/stages/map.h"
#include "value/error_value.h"

namespace hr {
namespace {

// Fixed, so that Python's generators are seeded alike for any number of workers.
constexpr std::size_t kChunk = 32;

class FilterCursor final : public Cursor {
 public:
  FilterCursor(const Stage& stage, std::unique_ptr<Cursor> input, Key epoch, Executor* executor)
      : stage_(stage), input_(std::move(input)), epoch_(epoch), executor_(executor) {}

  std::optional<Ticket> next() override {
    while (true) {
      check_cancelled();
      read_ahead();
      if (chunks_.empty()) {
        return std::nullopt;
      }
      Chunk& chunk = chunks_.front();
      if (chunk.wait) {
        chunk.tickets = chunk.wait();
        chunk.wait = nullptr;
      }
      while (taken_ < chunk.tickets.size()) {
        Ticket& ticket = chunk.tickets[taken_++];
        if (!ticket.steps.empty()) {
          ticket = settle(std::move(ticket), epoch_);
        }
        if (!ticket.error.is_none()) {
          return std::move(ticket);
        }
        if (!ticket.value.is_none()) {
          return Ticket(std::move(ticket.value[0]));
        }
      }
      const std::exception_ptr error = chunk.input_error;
      chunks_.pop_front();
      taken_ = 0;
      if (error) {
        std::rethrow_exception(error);
      }
    }
  }

  Value save() const override {
    return chunks_.empty() ? list_of(position_, input_->save(), taken_)
                           : list_of(chunks_.front().position, chunks_.front().state, taken_);
  }

  void restore(const Value& state) override {
    position_ = static_cast<std::uint64_t>(state[0].as_int());
    input_->restore(state[1]);
    taken_ = static_cast<std::size_t>(state[2].as_int());
  }

 private:
  struct Chunk {
    std::uint64_t position = 0;
    Value state;  // of the input, before this chunk
    std::vector<Ticket> tickets;
    Executor::Wait wait;
    std::exception_ptr input_error;  // kept until the samples before it are out
  };

  void read_ahead() {
    const std::size_t width = executor_ == nullptr ? 1 : executor_->width();
    while (!ended_ && chunks_.size() < width) {
      Chunk& chunk = chunks_.emplace_back();
      chunk.position = position_;
      chunk.state = input_->save();
      fill(chunk);
      if (executor_ != nullptr && !chunk.tickets.empty()) {
        const Key number = stage_.order_key(epoch_).fold(chunk.position);
        chunk.wait = executor_->start(std::exchange(chunk.tickets, {}), number.bits());
      }
    }
  }

  void fill(Chunk& chunk) {
    try {
      while (!ended_ && chunk.tickets.size() < kChunk) {
        std::optional<Ticket> ticket = input_->next();
        ended_ = !ticket;
        if (ticket) {
          ticket->steps.push_back({&stage_, position_++});
          chunk.tickets.push_back(std::move(*ticket));
        }
      }
    } catch (const std::exception&) {
      if (is_interruption(std::current_exception())) {
        throw;
      }
      chunk.input_error = std::current_exception();
    }
  }

  const Stage& stage_;
  std::unique_ptr<Cursor> input_;
  Key epoch_;
  Executor* executor_;
  std::deque<Chunk> chunks_;
  std::uint64_t position_ = 0;
  std::size_t taken_ = 0;  // from the first chunk
  bool ended_ = false;
};

class Filter final : public IterPipe {
 public:
  Filter(StagePtr input, TransformPtr predicate, Value field)
      : IterPipe({std::move(input)}), predicate_(std::move(predicate)), field_(std::move(field)) {}

  std::string describe() const override {
    const List fields = field_.is_none() ? List() : List{field_};
    return "filter(" + predicate_->describe() + describe_fields(fields) + ")";
  }
  int random_steps() const override { return predicate_->random_steps(); }
  bool foreign() const override { return predicate_->foreign(); }
  bool regroups() const override { return field_.is_none() || hr::defers(*inputs().front()); }

  std::unique_ptr<Cursor> open(const Run& run) const override {
    return std::make_unique<FilterCursor>(*this, open_cursor(*inputs().front(), run), run.epoch,
                                          regroups() ? run.executor : nullptr);
  }

  /// None to drop the sample, else a list that holds it, still lazy.
  Value work(Value sample, const Place& place) const override {
    const Value verdict = predicate_->apply(field_.is_none() ? sample : field_of(sample, field_),
                                            Draws(place.epoch, place.position, steps_before()));
    return verdict.as_bool() ? list_of(std::move(sample)) : Value();
  }

 private:
  TransformPtr predicate_;
  Value field_;
};

}  // namespace

StagePtr filter_stage(StagePtr input, TransformPtr predicate, Value field) {
  return std::make_shared<Filter>(std::move(input), std::move(predicate), std::move(field));
}

}  // namespace hr
