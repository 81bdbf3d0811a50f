/// What `shard()` and a block shuffle can be told.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace hr {

/// What to do when the ranks cannot all get as many samples: give the first ones again, leave out
/// the last ones, or let some ranks have one fewer.
enum class Remainder : std::uint8_t { pad, drop, uneven };

struct ShardOptions {
  /// By default, from the variables of torchrun, Open MPI or Slurm; else rank 0 of 1.
  std::optional<std::int64_t> rank = {};
  std::optional<std::int64_t> world_size = {};
  Remainder remainder = Remainder::pad;
  /// If not empty, each sample says whether it is padding: a dict in this field, and a tuple or a
  /// list in one more item.
  std::string mark = {};
};

struct BlockOptions {
  /// How many neighbouring samples are read in a row.
  std::int64_t block = 0;
  /// How many blocks all the ranks together read side by side.
  std::int64_t lanes = 24;
};

}  // namespace hr
