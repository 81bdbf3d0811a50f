/// Results that are the same in every run.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>

#include "tensor_engine/core/promotion.h"
#include "tensor_engine/cpu/copy.h"

namespace hr {
namespace cpu {

inline std::atomic<bool> deterministic = false;

/// Returns memory that a user is about to get unwritten. In deterministic mode it is first filled
/// with NaN, or with the largest integer.
inline Tensor unwritten(Tensor tensor) {
  if (deterministic.load(std::memory_order_relaxed)) {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    const DType dtype = tensor.dtype();
    const std::int64_t largest =
        kind_of(dtype) == DTypeKind::signed_integer
            ? std::numeric_limits<std::int64_t>::max() >> (64 - 8 * item_size(dtype))
            : -1;
    fill(tensor, is_integral(dtype) ? Scalar(largest) : Scalar(kNan));
  }
  return tensor;
}

}  // namespace cpu

/// Every CPU kernel is deterministic anyway, so this only governs what `empty` and its kin hold.
inline void use_deterministic_algorithms(bool mode) {
  cpu::deterministic = mode;
}

inline bool are_deterministic_algorithms_enabled() {
  return cpu::deterministic;
}

}  // namespace hr
