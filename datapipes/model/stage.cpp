#include "datapipes/model/stage.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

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
  void restore(const Value& state) override { index_ = static_cast<std::uint64_t>(state.as_int()); }

 private:
  const MapPipe& pipe_;
  std::uint64_t size_;
  std::uint64_t index_ = 0;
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
  }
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
  return dynamic_cast<const IterPipe&>(stage).open(run);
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
