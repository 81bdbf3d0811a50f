/// The functions of cpu/copy.h, for a target on a GPU. They are queued on its current stream.
#pragma once

#include "tensor_engine/core/scalar.h"
#include "tensor_engine/core/tensor.h"

namespace hr::cuda {

/// `source` is on the same GPU, or else on the CPU with one element.
void copy(const Tensor& target, const Tensor& source);
void fill(const Tensor& target, const Scalar& value);

Tensor converted(const Tensor& tensor, DType dtype);

/// A tensor on the CPU, which must have one element, comes to the working device.
Tensor packed(const Tensor& tensor, DType dtype);

}  // namespace hr::cuda
