/// Reductions over any dimensions of a strided tensor.
///
/// Note [Pairwise sums]
/// A pass folds pieces of a fixed length, each as a tree with a fixed number of lanes, and the next
/// pass folds their results. The order of additions thus follows from the shape and the strides
/// alone: neither the threads nor the width of the processor's vectors can change a bit.
#pragma once

#include <cstdint>

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// `squares` is the sum of squares. `max` and `min` give NaN if an element is NaN.
enum class Fold : std::uint8_t { sum, squares, product, max, min };

/// Dimensions, one bit each.
using DimSet = std::uint64_t;

constexpr bool has_dim(DimSet dims, std::size_t dim) {
  return dim < 64 && (dims >> dim & 1U) != 0;
}

Dims folded_shape(const Dims& shape, DimSet dims, bool keepdim);

/// A new contiguous tensor of dtype `work`, to which the elements are converted first. That is an
/// `accumulator_dtype`, or for `max` and `min` a `comparison_dtype`, bool or uint8. Over no
/// elements, `product` and `min` give 1 and the others 0.
Tensor fold(Fold kind, const Tensor& input, DimSet dims, bool keepdim, DType work);

/// Where along `dim` each line of `input` first has the value, or the NaN, that `wanted` has for
/// it. Both are contiguous and of one dtype that `max` works in, and each line has its value.
Tensor locate(const Tensor& input, std::int64_t dim, const Tensor& wanted);

/// Along the last dimension of a contiguous float32 or float64 tensor.
Tensor softmax_rows(const Tensor& input, bool logarithm);

}  // namespace hr::cpu
