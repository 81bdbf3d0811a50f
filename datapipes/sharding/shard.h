/// One rank's share of an epoch.
#pragma once

#include <cstdint>

#include "datapipes/model/stage.h"
#include "datapipes/sharding/options.h"

namespace hr {

/// Random access is kept. Throws std::invalid_argument for a rank that is out of range.
StagePtr shard_stage(StagePtr input, const ShardOptions& options);

/// How positions are dealt out: in rounds, from `start` on, of one for each rank.
struct Deal {
  Share part;
  Remainder remainder = Remainder::pad;

  /// The k of this rank's first position `k * world_size + rank` at or after `start`.
  std::uint64_t first(std::uint64_t start) const;

  /// How many it gets from there on, of `size` in all.
  std::uint64_t count(std::uint64_t start, std::uint64_t size) const;
};

/// Null unless `stage` is a shard.
const Deal* deal_of(const Stage& stage);

/// The field that tells the state of a shard's cursor, a dict, from the states around it. That
/// state is the same on all ranks, and fits any number of them.
inline constexpr const char* kShardField = "dealt";

/// Whether the pipe has a shard, and one that promises every rank as many samples.
bool is_sharded(const Stage& pipe);
bool is_evenly_sharded(const Stage& pipe);

/// Throws std::invalid_argument if it makes that promise and cannot be sure to keep it.
void check_even(const Stage& pipe);

/// What the pipe's stages with random access repeat and drop on this rank in an epoch. Cursors
/// count for themselves, in `Run::tally`.
Tally leftover_of(const Stage& pipe, std::uint64_t start = 0);

}  // namespace hr
