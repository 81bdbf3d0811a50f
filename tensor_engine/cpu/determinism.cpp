#include "tensor_engine/cpu/determinism.h"

#include <atomic>
#include <cstdint>
#include <limits>

#include "tensor_engine/core/promotion.h"
#include "tensor_engine/cpu/copy.h"

namespace hr {
namespace {

std::atomic<bool> deterministic = false;

}  // namespace

Tensor cpu::unwritten(Tensor tensor) {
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

void use_deterministic_algorithms(bool mode) {
  deterministic = mode;
}

bool are_deterministic_algorithms_enabled() {
  return deterministic;
}

}  // namespace hr
