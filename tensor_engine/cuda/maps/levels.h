/// Turns the levels of a cpu::Plan, which touches no element, into what a kernel indexes with.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "base/error.h"
#include "tensor_engine/cpu/plan.h"
#include "tensor_engine/cuda/kernels/offsets.h"

namespace hr::cuda {

using Levels = std::span<const cpu::Plan::Level>;

/// Whether `offsets_of<std::int32_t>` may be used. The count of elements is then at most 2^30,
/// which leaves a loop over the grid room for its last stride.
inline bool fits_32_bits(Levels levels) {
  if (levels.size() > gpu::Offsets<std::int32_t, 1>::kMaxDepth) {
    return false;
  }
  constexpr std::int64_t kLimit = std::int64_t{1} << 30;
  std::int64_t count = 1;
  cpu::Plan::Steps reach{};
  for (const cpu::Plan::Level& level : levels) {
    count *= level.count;
    for (std::size_t k = 0; k < reach.size(); ++k) {
      reach[k] += (level.count - 1) * std::abs(level.steps[k]);
    }
  }
  return count <= kLimit && std::ranges::max(reach) < 2 * kLimit;
}

/// For the first `kOperands` operands, of which no level may be empty. Without levels there is
/// one element.
template <class Index, int kOperands>
gpu::Offsets<Index, kOperands> offsets_of(Levels levels) {
  gpu::Offsets<Index, kOperands> offsets{};
  for (const cpu::Plan::Level& level : levels) {
    if (level.count == 1) {
      continue;
    }
    if (offsets.depth == offsets.kMaxDepth) {
      throw Error("a GPU cannot visit a tensor of more than 40 dimensions that do not merge");
    }
    offsets.counts[offsets.depth] = gpu::Divisor<Index>(static_cast<Index>(level.count));
    for (int k = 0; k < kOperands; ++k) {
      offsets.steps[offsets.depth][k] = static_cast<Index>(level.steps[k]);
    }
    ++offsets.depth;
  }
  return offsets;
}

}  // namespace hr::cuda
