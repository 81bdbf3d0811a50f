/// The two innermost loops of Note [Picks], for each kind of element and of access.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tensor_engine/cpu/indexing/picks.h"

namespace hr::cpu {

/// One loop. Its steps count elements.
struct PickLevel {
  std::int64_t count = 1;
  std::int64_t table = 0;
  std::int64_t index = 0;
  std::int64_t dense = 0;
};

struct PickBlock {
  std::byte* table;
  const std::int64_t* index;
  std::byte* dense;
  PickLevel outer;
  PickLevel inner;
  const Picks* picks;

  /// Indices outside [low, high) are another thread's.
  std::int64_t low;
  std::int64_t high;
};

using PickLoop = void (*)(const PickBlock& block);

PickLoop reading_loop(DType dtype);

/// Throws Error if the dtype has no such arithmetic.
PickLoop writing_loop(std::string_view who, DType dtype, Merge merge);

[[noreturn]] void refuse_index(const Bounds& bounds, std::int64_t index);

/// `index` counted from the front. `wrap` is `size` if the bounds wrap, and else 0. The two are
/// passed apart so that they stay in registers.
inline std::int64_t place_of(std::int64_t index, std::int64_t size, std::int64_t wrap,
                             const Bounds& bounds) {
  const std::int64_t place = index + (index < 0 ? wrap : 0);
  if (static_cast<std::uint64_t>(place) >= static_cast<std::uint64_t>(size)) [[unlikely]] {
    refuse_index(bounds, index);
  }
  return place;
}

}  // namespace hr::cpu
