#include "datapipes/model/stage.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "value/error_value.h"

namespace hr {
namespace {

class IndexCursor final : public Cursor {
 public:
  explicit IndexCursor(const MapPipe& pipe) : pipe_(pipe), size_(pipe.size()) {}

  std::optional<Ticket> next() override {
    if (index_ >= size_) {
      return std::nullopt;
    }
    Ticket ticket(index_);
    ticket.steps.push_back({&pipe_, index_++});
    return ticket;
  }

  Value save() const override { return index_; }

  void restore(const Value& state) override {
    if (state.kind() != Value::Kind::integer || state.as_int() < 0) {
      throw DataError("the saved state of " + pipe_.describe() +
                      " is damaged, or does not fit this pipe");
    }
    index_ = static_cast<std::uint64_t>(state.as_int());
  }

 private:
  const MapPipe& pipe_;
  std::uint64_t size_;
  std::uint64_t index_ = 0;
};

class ForgivingCursor final : public Cursor {
 public:
  explicit ForgivingCursor(std::unique_ptr<Cursor> input) : input_(std::move(input)) {}

  std::optional<Ticket> next() override {
    try {
      return input_->next();
    } catch (const NetworkError&) {
      throw;
    } catch (const DataError&) {
      return failed();
    } catch (const FileError&) {
      return failed();
    }
  }

  Value save() const override { return input_->save(); }
  void restore(const Value& state) override { input_->restore(state); }

 private:
  static Ticket failed() {
    Ticket ticket(Value("the rest of a file"));
    ticket.error = capture_error(std::current_exception());
    return ticket;
  }

  std::unique_ptr<Cursor> input_;
};

void collect(const Stage& stage, std::vector<const Stage*>& stages) {
  if (std::ranges::find(stages, &stage) != stages.end()) {
    return;
  }
  for (const StagePtr& input : stage.inputs()) {
    collect(*input, stages);
  }
  stages.push_back(&stage);
}

}  // namespace

Stage::Stage(std::vector<StagePtr> inputs) : inputs_(std::move(inputs)) {
  for (const StagePtr& input : inputs_) {
    steps_before_ = std::max(steps_before_, input->steps_before() + input->random_steps());
    share_ = share_.world_size > 1 ? share_ : input->share();
  }
}

void Stage::narrow_share(Share part) {
  share_ = {global_position(part.rank), share_.world_size * part.world_size};
}

bool Stage::endless() const {
  return !inputs_.empty() && std::ranges::all_of(inputs_, &Stage::endless) && !length_of(*this);
}

Value Stage::work(Value input, const Place& /*place*/) const {
  return input;
}

Key Stage::order_key(Key epoch) const {
  // No sample has this position, so no transform draws the same numbers.
  return epoch.fold(UINT64_MAX).fold(static_cast<std::uint64_t>(steps_before_));
}

Value MapPipe::find(const Value& key, const Place& place) const {
  if (key.kind() != Value::Kind::integer) {
    throw TypeError(
        fmt::format("{} is indexed by integers, not by {}", describe(), key.describe()));
  }
  const std::int64_t index = key.as_int();
  const auto count = static_cast<std::int64_t>(size());
  if (index < -count || index >= count) {
    throw std::out_of_range(fmt::format("index {} is out of range for {} samples", index, count));
  }
  return get(static_cast<std::uint64_t>(index < 0 ? index + count : index), place);
}

std::unique_ptr<Cursor> open_cursor(const Stage& stage, const Run& run) {
  if (const MapPipe* map = as_map(stage)) {
    return std::make_unique<IndexCursor>(*map);
  }
  const auto& pipe = dynamic_cast<const IterPipe&>(stage);
  if (run.forgiving && pipe.survives_errors()) {
    return std::make_unique<ForgivingCursor>(pipe.open(run));
  }
  return pipe.open(run);
}

std::optional<std::uint64_t> length_of(const Stage& stage) {
  const MapPipe* map = as_map(stage);
  return map != nullptr ? map->size() : dynamic_cast<const IterPipe&>(stage).length();
}

bool defers(const Stage& stage) {
  return as_map(stage) != nullptr || dynamic_cast<const IterPipe&>(stage).defers();
}

std::vector<const Stage*> stages_of(const Stage& stage) {
  std::vector<const Stage*> stages;
  collect(stage, stages);
  return stages;
}

}  // namespace hr
