#include "tensor_engine/core/promotion.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "base/error.h"

namespace hr {
namespace {

std::atomic<DType> default_dtype = DType::float32;

/// bool, integer, floating, complex.
int rank_of(DType dtype) {
  return is_complex(dtype) ? 3 : is_floating(dtype) ? 2 : static_cast<int>(dtype != DType::boolean);
}

/// The dtypes found so far among numbers, tensors of no dimensions, and the others.
class Mixture {
 public:
  void add(const Tensor& tensor) {
    if (!tensor.defined()) {
      return;
    }
    const bool number = tensor.impl()->is_number;
    DType dtype = tensor.dtype();
    if (number && !is_integral(dtype)) {
      dtype = is_complex(dtype) ? complex_dtype(get_default_dtype()) : get_default_dtype();
    }
    std::optional<DType>& found = found_[number ? 0 : tensor.shape().empty() ? 1 : 2];
    found = found ? promote_types(*found, dtype) : dtype;
  }

  DType result() const {
    std::optional<DType> result;
    for (const std::optional<DType>& stronger : found_) {
      if (!stronger) {
        continue;
      }
      if (!result || rank_of(*stronger) >= rank_of(*result)) {
        result = stronger;
      } else if (is_floating(*stronger)) {
        result = complex_dtype(*stronger);
      }
    }
    return result.value_or(get_default_dtype());
  }

 private:
  std::array<std::optional<DType>, 3> found_;
};

}  // namespace

DType real_dtype(DType dtype) {
  return dtype == DType::complex64    ? DType::float32
         : dtype == DType::complex128 ? DType::float64
                                      : dtype;
}

DType complex_dtype(DType dtype) {
  return real_dtype(dtype) == DType::float64 ? DType::complex128 : DType::complex64;
}

DType get_default_dtype() {
  return default_dtype.load(std::memory_order_relaxed);
}

void set_default_dtype(DType dtype) {
  if (!is_floating(dtype)) {
    throw TypeError(fmt::format("the default dtype must be floating, not {}", name_of(dtype)));
  }
  default_dtype = dtype;
}

DType promote_types(DType a, DType b) {
  if (a == b) {
    return a;
  }
  const DType low = std::min(a, b);
  const DType high = std::max(a, b);
  if (high >= DType::uint16) {
    if (is_floating(low)) {
      return low;
    }
    throw Error(fmt::format("{} and {} have no common dtype. Convert one with to() first.",
                            name_of(a), name_of(b)));
  }
  if (low == DType::uint8 && high == DType::int8) {
    return DType::int16;
  }
  if (low == DType::float16 && high == DType::bfloat16) {
    return DType::float32;
  }
  return low == DType::float64 && high == DType::complex64 ? DType::complex128 : high;
}

bool can_cast(DType from, DType to) {
  return rank_of(from) <= rank_of(to);
}

DType result_type(std::span<const Tensor> operands) {
  Mixture mixture;
  for (const Tensor& operand : operands) {
    mixture.add(operand);
  }
  return mixture.result();
}

DType result_type(std::initializer_list<const Tensor*> operands) {
  Mixture mixture;
  for (const Tensor* operand : operands) {
    mixture.add(*operand);
  }
  return mixture.result();
}

}  // namespace hr
