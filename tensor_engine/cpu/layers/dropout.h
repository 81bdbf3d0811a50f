/// Dropout without a mask: whether an element is kept depends on a key and its number alone, so
/// the backward pass draws the same again.
#pragma once

#include <cstdint>

#include "base/philox.h"
#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

struct Dropout {
  /// A run of elements starts at a multiple of this.
  static constexpr std::int64_t kStep = 4;

  double probability = 0;
  Key key;

  /// The smallest 32-bit draw that keeps its element, and what that is multiplied by.
  std::uint32_t least() const;
  double scale() const { return probability < 1 ? 1 / (1 - probability) : 0; }

  /// Multiplies elements from number `first` on by 0 or by `1 / (1 - probability)`, on this thread.
  /// `target` may be `source`.
  void apply(float* target, const float* source, std::int64_t first, std::int64_t count) const;
  void apply(double* target, const double* source, std::int64_t first, std::int64_t count) const;

  /// For dense float32 or float64 tensors of one layout, numbered as they lie in memory.
  void apply(const Tensor& target, const Tensor& source) const;
};

}  // namespace hr::cpu
