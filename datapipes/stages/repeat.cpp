#include "datapipes/stages/repeat.h"

#include <fmt/core.h>

#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/stages/branch.h"
#include "datapipes/stages/state.h"

namespace hr {
namespace {

class RepeatAtRandom final : public MapPipe {
 public:
  RepeatAtRandom(StagePtr input, std::uint64_t count)
      : MapPipe({std::move(input)}),
        source_(*as_map(*inputs().front())),
        pass_(source_.size()),
        count_(count) {}

  std::string describe() const override { return fmt::format("repeat({})", count_); }
  std::uint64_t size() const override { return pass_ * count_; }
  Value get(std::uint64_t index, const Place& place) const override {
    return source_.get(index % pass_, branch_place(place, index / pass_));
  }
  void expect(std::uint64_t index, Key epoch) const override {
    source_.expect(index % pass_, branch_key(epoch, index / pass_));
  }
  std::string name(std::uint64_t index, Key epoch) const override {
    return source_.name(index % pass_, branch_key(epoch, index / pass_));
  }

 private:
  const MapPipe& source_;
  std::uint64_t pass_;
  std::uint64_t count_;
};

class RepeatCursor final : public Cursor {
 public:
  RepeatCursor(const Stage& stage, const Run& run, std::optional<std::uint64_t> count)
      : stage_(stage), run_(run), count_(count) {
    open(0);
  }

  std::optional<Ticket> next() override {
    while (input_ != nullptr) {
      if (std::optional<Ticket> ticket = input_->next()) {
        started_ = true;
        return ticket;
      }
      if (!count_ && !started_) {
        input_.reset();
        throw DataError(fmt::format("repeat() cannot go on: pass {} over {} gave no sample",
                                    pass_ + 1, stage_.inputs().front()->describe()));
      }
      open(pass_ + 1);
      check_cancelled();
    }
    return std::nullopt;
  }

  Value save() const override {
    return input_ == nullptr ? Value() : list_of(pass_, started_ ? 1 : 0, input_->save());
  }

  void restore(const Value& state) override {
    if (state.is_none()) {
      input_.reset();
      return;
    }
    const List& items = state_items(state, 3, stage_);
    open(state_count(items[0], stage_));
    check_state(input_ != nullptr, stage_);
    started_ = state_count(items[1], stage_, 1) == 1;
    input_->restore(items[2]);
  }

 private:
  void open(std::uint64_t pass) {
    const bool ended = count_ && pass >= *count_;
    input_ = ended ? nullptr : open_branch(*stage_.inputs().front(), run_, pass);
    pass_ = pass;
    started_ = false;
  }

  const Stage& stage_;
  Run run_;
  std::optional<std::uint64_t> count_;
  std::unique_ptr<Cursor> input_;  // null at the end
  std::uint64_t pass_ = 0;
  bool started_ = false;
};

class RepeatInOrder final : public IterPipe {
 public:
  RepeatInOrder(StagePtr input, std::optional<std::uint64_t> count)
      : IterPipe({std::move(input)}), count_(count) {}

  std::string describe() const override {
    return count_ ? fmt::format("repeat({})", *count_) : "repeat()";
  }
  bool defers() const override { return hr::defers(*inputs().front()); }
  bool endless() const override { return !length() && (!count_ || inputs().front()->endless()); }

  std::optional<std::uint64_t> length() const override {
    const std::optional<std::uint64_t> pass = length_of(*inputs().front());
    if (pass == 0U || count_ == 0U) {
      return 0;
    }
    return pass && count_ ? std::optional(*pass * *count_) : std::nullopt;
  }

  std::unique_ptr<Cursor> open(const Run& run) const override {
    return std::make_unique<RepeatCursor>(*this, run, length() == 0U ? 0 : count_);
  }

 private:
  std::optional<std::uint64_t> count_;
};

}  // namespace

StagePtr repeat_stage(StagePtr input, std::optional<std::int64_t> count) {
  if (count.value_or(0) < 0) {
    throw std::invalid_argument(fmt::format("repeat() needs a count of 0 or more, not {}", *count));
  }
  const std::optional<std::uint64_t> passes = count;
  if (passes > 0U && length_of(*input).value_or(0) > INT64_MAX / *passes) {
    throw std::invalid_argument("a pipe cannot have more than 2**63 samples");
  }
  if (passes && as_map(*input) != nullptr) {
    return std::make_shared<RepeatAtRandom>(std::move(input), *passes);
  }
  return std::make_shared<RepeatInOrder>(std::move(input), passes);
}

}  // namespace hr
