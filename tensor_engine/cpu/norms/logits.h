/// The cross entropy of rows of logits, without a tensor of their probabilities.
///
/// `logits` is a contiguous matrix of float32 or float64, and the others are contiguous too.
/// `classes` has an int64 for each row, which is a column or kNoClass.
#pragma once

#include <cstdint>

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// Of a row that is ignored, and not even read.
inline constexpr std::int64_t kNoClass = -1;

/// For each row, its largest logit and the sum of the exponentials of the logits less that.
Tensor softmax_terms(const Tensor& logits, const Tensor& classes);

/// Each row's softmax, less 1 at its class, times its number in `factors`.
Tensor cross_entropy_backward(const Tensor& logits, const Tensor& classes, const Tensor& terms,
                              const Tensor& factors);

}  // namespace hr::cpu
