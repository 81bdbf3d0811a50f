/// The gradient of a softmax, with each row read from memory once.
#pragma once

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// Along the last dimension of two contiguous float32 or float64 tensors of one shape. `output` is
/// the softmax, or its `logarithm`.
Tensor softmax_rows_backward(const Tensor& grad, const Tensor& output, bool logarithm);

}  // namespace hr::cpu
