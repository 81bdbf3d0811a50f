/// Joins many tensors in few launches.
#pragma once

#include <cstdint>
#include <span>

#include "tensor_engine/core/tensor.h"

namespace hr::cuda {

/// All are contiguous, of one dtype and on the working device, and the result is not empty. Each of
/// its `rows` is a row of each tensor in turn.
void interleave(const Tensor& result, std::span<const Tensor> tensors, std::int64_t rows);

}  // namespace hr::cuda
