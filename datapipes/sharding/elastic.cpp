#include "datapipes/sharding/elastic.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "datapipes/stages/batch.h"
#include "datapipes/stages/cache.h"

namespace hr {
namespace {

/// The size of a `batch` stage, and 0 for any other.
std::uint64_t batch_size_of(const Stage& stage) {
  const std::optional<Batching> batching = batching_of(stage);
  return batching && !batching->collate ? batching->size : 0;
}

/// The outermost state of a shard's cursor in `state`, or null.
Value* shard_state_in(Value& state) {
  if (state.kind() == Value::Kind::dict) {
    if (state.find(kShardField) != nullptr) {
      return &state;
    }
    for (auto& [name, part] : state.fields()) {
      if (Value* found = shard_state_in(part)) {
        return found;
      }
    }
  } else if (state.is_sequence()) {
    for (Value& part : state.items()) {
      if (Value* found = shard_state_in(part)) {
        return found;
      }
    }
  }
  return nullptr;
}

}  // namespace

Elasticity::Elasticity(const Stage& pipe) : pipe_(pipe) {
  if (!is_sharded(pipe)) {
    obstacle_ = "the pipe has no shard()";
    return;
  }
  const Stage* stage = &pipe;
  for (; deal_of(*stage) == nullptr; stage = stage->inputs().front().get()) {
    const std::uint64_t batch_size = batch_size_of(*stage);
    if (batch_size == 0 && !stage->one_to_one()) {
      obstacle_ = stage->describe() + " comes after shard(), and reorders, drops or adds samples";
      return;
    }
    after_shard_.push_back({stage, batch_size > 0, std::max<std::uint64_t>(batch_size, 1)});
  }
  for (Link& link : std::views::reverse(after_shard_)) {
    samples_per_item_ *= link.samples_per_item;
    link.samples_per_item = samples_per_item_;
  }
  deal_ = *deal_of(*stage);
  const Stage& input = *stage->inputs().front();
  if (is_sharded(input)) {
    obstacle_ = "the pipe has more than one shard()";
  } else if (const std::optional<std::uint64_t> size = length_of(input)) {
    size_ = *size;
  } else if (input.endless()) {
    size_ = UINT64_MAX / 2;
  } else {
    obstacle_ = "the number of samples is not known at shard()";
  }
}

bool Elasticity::batches(const Stage& stage) const {
  return std::ranges::any_of(
      after_shard_, [&](const Link& link) { return link.stage == &stage && link.batches; });
}

std::pair<std::uint64_t, std::uint64_t> Elasticity::items_from(std::uint64_t start) const {
  const std::uint64_t first = first_item(start);
  if (samples_per_item_ == 1 || start >= size_) {
    return {first, first + deal_.count(start, size_)};
  }
  const std::uint64_t global_batch = samples_per_item_ * deal_.part.world_size;
  if (start % global_batch != 0) {
    throw DataError(fmt::format(
        "the state was saved after {} samples, which is inside one of this pipe's global batches "
        "of {}. Keep the global batch size, or leave the batching to the loader.",
        start, global_batch));
  }
  return {first, std::max(first, length_of(pipe_).value_or(0))};
}

std::uint64_t Elasticity::first_item(std::uint64_t start) const {
  return deal_.first(start) / samples_per_item_;
}

Value Elasticity::cursor_from(const Value& theirs) const {
  Value given = theirs;
  Value fresh = open_cursor(pipe_, {.epoch = Key()})->save();
  Value* from = shard_state_in(given);
  Value* to = shard_state_in(fresh);
  if (from == nullptr || to == nullptr) {
    throw DataError("the state does not say where shard() stood");
  }
  *to = std::move(*from);
  return fresh;
}

void Elasticity::renumber(Ticket& ticket, std::uint64_t start) const {
  for (Ticket& part : ticket.parts) {
    renumber(part, start);
  }
  edit_cached_ticket(ticket, [&](Ticket& inner) { renumber(inner, start); });
  for (Ticket::Step& step : ticket.steps) {
    const auto link = std::ranges::find(after_shard_, step.stage, &Link::stage);
    if (link != after_shard_.end()) {
      step.position += deal_.first(start) / link->samples_per_item;
    }
  }
}

}  // namespace hr
