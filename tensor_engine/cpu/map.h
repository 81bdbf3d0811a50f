/// Runs an elementwise loop over tensors of any strides and dtypes.
///
/// Note [Tiles]
/// A typed loop only ever sees adjacent elements of its own types. The operands are cut into tiles
/// that fit the first cache. A tile that is strided, broadcast, transposed or of another dtype goes
/// through a buffer, and the others are used where they lie.
#pragma once

#include <cstdint>
#include <span>

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

struct Loop {
  /// `out` may be one of `in`.
  void (*run)(void* out, const void* const* in, std::int64_t count, void* context) = nullptr;
  void* context = nullptr;

  /// How many elements are worth a thread.
  std::int64_t grain = 1 << 17;
};

/// A tensor, and the dtype in which the loop reads or writes it.
struct Port {
  const Tensor* tensor;
  DType dtype;
};

/// The first port is the target. The caller vouches that the others broadcast to its shape, and
/// overlap it element for element or not at all. A loop without a function copies its one input.
void map(const Loop& loop, std::span<const Port> ports);

/// The same without a plan, for a contiguous target of at most `kShort` elements and of its port's
/// dtype. Each input is contiguous and of that shape, or else has one element.
void map_short(const Loop& loop, std::span<const Port> ports);
inline constexpr std::int64_t kShort = 1024;

}  // namespace hr::cpu
