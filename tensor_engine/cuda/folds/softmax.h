/// Softmax and the cross entropy of logits, for contiguous tensors on the working GPU.
#pragma once

#include <cstdint>

#include "tensor_engine/core/tensor.h"

namespace hr::cuda {

/// For any real floats, along any `dim`, which counts from the front.
Tensor softmax(const Tensor& input, std::int64_t dim, bool logarithm);
Tensor softmax_backward(const Tensor& grad, const Tensor& output, std::int64_t dim, bool logarithm);

/// As in cpu/norms/logits.h.
Tensor softmax_terms(const Tensor& logits, const Tensor& classes);
Tensor cross_entropy_backward(const Tensor& logits, const Tensor& classes, const Tensor& terms,
                              const Tensor& factors);

}  // namespace hr::cuda
