#include "datapipes/stages/join.h"

#include <algorithm>
#include <utility>

#include "datapipes/stages/branch.h"
#include "datapipes/stages/state.h"
#include "value/error_value.h"

namespace hr {
namespace {

bool all_at_random(const std::vector<StagePtr>& inputs) {
  return std::ranges::all_of(inputs,
                             [](const StagePtr& input) { return as_map(*input) != nullptr; });
}

const MapPipe& map_at(const Stage& stage, std::size_t input) {
  return static_cast<const MapPipe&>(*stage.inputs()[input]);
}

/// `concat` and `interleave`, as stretches in each of which some inputs take turns.
class TurnsAtRandom final : public MapPipe {
 public:
  TurnsAtRandom(std::vector<StagePtr> parts, bool interleaves)
      : MapPipe(std::move(parts)), interleaves_(interleaves), size_(*total_length(inputs())) {
    std::uint64_t round = 0;
    for (std::uint64_t start = 0, next = 0; start < size_; ++next) {
      Stretch stretch{start, interleaves ? round : 0, {}};
      round = UINT64_MAX;
      for (std::size_t i = interleaves ? 0 : next; i < (interleaves ? inputs().size() : next + 1);
           ++i) {
        if (const std::uint64_t size = map_at(*this, i).size(); size > stretch.round) {
          stretch.inputs.push_back(i);
          round = std::min(round, size);
        }
      }
      if (!stretch.inputs.empty()) {
        start += (round - stretch.round) * stretch.inputs.size();
        stretches_.push_back(std::move(stretch));
      }
    }
  }

  std::string describe() const override { return interleaves_ ? "interleave()" : "concat()"; }
  std::uint64_t size() const override { return size_; }
  Value get(std::uint64_t index, const Place& place) const override {
    const auto [input, inner] = locate(index);
    return map_at(*this, input).get(inner, branch_place(place, input));
  }
  void expect(std::uint64_t index, Key epoch) const override {
    const auto [input, inner] = locate(index);
    map_at(*this, input).expect(inner, branch_key(epoch, input));
  }
  std::string name(std::uint64_t index, Key epoch) const override {
    const auto [input, inner] = locate(index);
    return map_at(*this, input).name(inner, branch_key(epoch, input));
  }

 private:
  struct Stretch {
    std::uint64_t start;
    std::uint64_t round;
    std::vector<std::size_t> inputs;
  };

  std::pair<std::size_t, std::uint64_t> locate(std::uint64_t index) const {
    const Stretch& stretch =
        *(std::ranges::upper_bound(stretches_, index, {}, &Stretch::start) - 1);
    const std::uint64_t turn = index - stretch.start;
    return {stretch.inputs[turn % stretch.inputs.size()],
            stretch.round + turn / stretch.inputs.size()};
  }

  bool interleaves_;
  std::uint64_t size_;
  std::vector<Stretch> stretches_;
};

class ChainCursor final : public Cursor {
 public:
  ChainCursor(const Stage& stage, const Run& run) : stage_(stage), run_(run) { open(0); }

  std::optional<Ticket> next() override {
    std::optional<Ticket> ticket = input_->next();
    while (!ticket && number_ + 1 < stage_.inputs().size()) {
      open(number_ + 1);
      ticket = input_->next();
    }
    return ticket;
  }

  Value save() const override { return list_of(number_, input_->save()); }

  void restore(const Value& state) override {
    const List& items = state_items(state, 2, stage_);
    open(state_count(items[0], stage_, stage_.inputs().size() - 1));
    input_->restore(items[1]);
  }

 private:
  void open(std::size_t number) {
    input_ = open_branch(*stage_.inputs()[number], run_, number);
    number_ = number;
  }

  const Stage& stage_;
  Run run_;
  std::unique_ptr<Cursor> input_;
  std::size_t number_ = 0;
};

/// A cursor that has all its inputs open. Its state is a number, and then theirs.
class SideBySide : public Cursor {
 public:
  SideBySide(const Stage& stage, const Run& run) : stage_(stage) {
    for (const StagePtr& input : stage.inputs()) {
      inputs_.push_back(open_branch(*input, run, inputs_.size()));
    }
  }

  Value save() const override {
    List state = {turn_};
    for (const auto& input : inputs_) {
      state.push_back(input->save());
    }
    return state;
  }

  void restore(const Value& state) override {
    const List& items = state_items(state, 1 + inputs_.size(), stage_);
    turn_ = state_count(items[0], stage_, inputs_.size());
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      inputs_[i]->restore(items[1 + i]);
    }
  }

 protected:
  const Stage& stage_;
  std::vector<std::unique_ptr<Cursor>> inputs_;
  /// The input that is read next, or their count at the end.
  std::size_t turn_ = 0;
};

class InterleaveCursor final : public SideBySide {
 public:
  using SideBySide::SideBySide;

  std::optional<Ticket> next() override {
    for (std::size_t tries = 0; tries < inputs_.size() && turn_ < inputs_.size(); ++tries) {
      std::optional<Ticket> ticket = inputs_[turn_]->next();
      turn_ = (turn_ + 1) % inputs_.size();
      if (ticket) {
        return ticket;
      }
    }
    turn_ = inputs_.size();
    return std::nullopt;
  }
};

class TurnsInOrder final : public IterPipe {
 public:
  TurnsInOrder(std::vector<StagePtr> parts, bool interleaves)
      : IterPipe(std::move(parts)), interleaves_(interleaves) {}

  std::string describe() const override { return interleaves_ ? "interleave()" : "concat()"; }
  std::optional<std::uint64_t> length() const override { return total_length(inputs()); }
  bool endless() const override { return std::ranges::any_of(inputs(), &Stage::endless); }
  bool defers() const override { return any_defers(inputs()); }

  std::unique_ptr<Cursor> open(const Run& run) const override {
    if (interleaves_) {
      return std::make_unique<InterleaveCursor>(*this, run);
    }
    return std::make_unique<ChainCursor>(*this, run);
  }

 private:
  bool interleaves_;
};

std::optional<std::uint64_t> shortest(const std::vector<StagePtr>& inputs) {
  std::optional<std::uint64_t> least;
  for (const StagePtr& input : inputs) {
    if (const std::optional<std::uint64_t> length = length_of(*input)) {
      least = std::min(*length, least.value_or(*length));
    } else if (!input->endless()) {
      return std::nullopt;
    }
  }
  return least;
}

class ZipAtRandom final : public MapPipe {
 public:
  explicit ZipAtRandom(std::vector<StagePtr> parts)
      : MapPipe(std::move(parts)), size_(*shortest(inputs())) {}

  std::string describe() const override { return "zip()"; }
  std::uint64_t size() const override { return size_; }
  Value get(std::uint64_t index, const Place& place) const override {
    Tuple tuple;
    for (std::size_t i = 0; i < inputs().size(); ++i) {
      tuple.items.push_back(map_at(*this, i).get(index, branch_place(place, i)));
    }
    return tuple;
  }
  void expect(std::uint64_t index, Key epoch) const override {
    for (std::size_t i = 0; i < inputs().size(); ++i) {
      map_at(*this, i).expect(index, branch_key(epoch, i));
    }
  }
  std::string name(std::uint64_t index, Key epoch) const override {
    return map_at(*this, 0).name(index, branch_key(epoch, 0));
  }

 private:
  std::uint64_t size_;
};

class ZipCursor final : public SideBySide {
 public:
  using SideBySide::SideBySide;

  std::optional<Ticket> next() override {
    try {
      while (turn_ < inputs_.size() && parts_.size() < inputs_.size()) {
        if (std::optional<Ticket> part = inputs_[parts_.size()]->next()) {
          parts_.push_back(std::move(*part));
        } else {
          turn_ = inputs_.size();
        }
      }
    } catch (const std::exception&) {
      // Nothing says how many samples that input lost, so what follows would be paired wrongly.
      turn_ = is_interruption(std::current_exception()) ? turn_ : inputs_.size();
      throw;
    }
    if (turn_ == inputs_.size()) {
      return std::nullopt;
    }
    Ticket ticket;
    ticket.parts = std::exchange(parts_, {});
    ticket.steps.push_back({&stage_, 0});
    return ticket;
  }

 private:
  std::vector<Ticket> parts_;
};

class ZipInOrder final : public IterPipe {
 public:
  explicit ZipInOrder(std::vector<StagePtr> parts) : IterPipe(std::move(parts)) {}

  std::string describe() const override { return "zip()"; }
  std::optional<std::uint64_t> length() const override { return shortest(inputs()); }
  bool defers() const override { return true; }
  Value work(Value parts, const Place& /*place*/) const override {
    return Tuple{std::move(parts.items())};
  }

  std::unique_ptr<Cursor> open(const Run& run) const override {
    // Inputs that lie side by side would part if their archives were reordered, or one cut short.
    Run aligned = run;
    aligned.archive_order.reset();
    aligned.forgiving = false;
    return std::make_unique<ZipCursor>(*this, aligned);
  }
};

StagePtr turns_stage(std::vector<StagePtr> inputs, bool interleaves) {
  if (all_at_random(inputs)) {
    return std::make_shared<TurnsAtRandom>(std::move(inputs), interleaves);
  }
  return std::make_shared<TurnsInOrder>(std::move(inputs), interleaves);
}

}  // namespace

StagePtr chain_stage(std::vector<StagePtr> inputs) {
  return turns_stage(std::move(inputs), false);
}

StagePtr interleave_stage(std::vector<StagePtr> inputs) {
  return turns_stage(std::move(inputs), true);
}

StagePtr zip_stage(std::vector<StagePtr> inputs) {
  if (all_at_random(inputs)) {
    return std::make_shared<ZipAtRandom>(std::move(inputs));
  }
  return std::make_shared<ZipInOrder>(std::move(inputs));
}

}  // namespace hr
