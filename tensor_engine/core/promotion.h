/// Kinds of dtype, and PyTorch's rules for mixing them.
#pragma once

#include <initializer_list>
#include <span>

#include "tensor_engine/core/tensor.h"

namespace hr {

constexpr bool is_floating(DType dtype) {
  return dtype >= DType::float16 && dtype <= DType::float64;
}
constexpr bool is_complex(DType dtype) {
  return dtype == DType::complex64 || dtype == DType::complex128;
}
/// Booleans too.
constexpr bool is_integral(DType dtype) {
  return !is_floating(dtype) && !is_complex(dtype);
}

/// The parts of a complex dtype; any other stays. And the complex dtype that holds a float.
DType real_dtype(DType dtype);
DType complex_dtype(DType dtype);

/// What a Python float becomes: float32, unless it is set to another floating dtype.
DType get_default_dtype();
void set_default_dtype(DType dtype);

DType promote_types(DType a, DType b);

/// Whether a result may be written to `to`: not from a higher kind to a lower.
bool can_cast(DType from, DType to);

/// Numbers yield to tensors of their kind, and tensors of no dimensions to those with some.
/// Undefined tensors are passed over.
DType result_type(std::span<const Tensor> operands);
DType result_type(std::initializer_list<const Tensor*> operands);

}  // namespace hr
