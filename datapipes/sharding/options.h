/// What `shard()` and a block shuffle can be told.
#pragma once

#include <cstdint>
#include <optional>

namespace hr {

enum class Remainder : std::uint8_t { pad, drop, uneven };

struct ShardOptions {
  std::optional<std::int64_t> rank = {};
  std::optional<std::int64_t> world_size = {};
  Remainder remainder = Remainder::pad;
};

struct BlockOptions {
  std::int64_t block = 0;
};

}  // namespace hr
