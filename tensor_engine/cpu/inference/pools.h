/// Pooling for inference. The tensors are batches with their channels last, and have elements.
#pragma once

#include <cstdint>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cpu/pooling/pool.h"

namespace hr::cpu {

/// Of float32 or uint8, without the places that a gradient would need. A NaN wins.
void pool_largest_values(const Tensor& result, const Tensor& input, const PooledAxes& axes);

/// Of uint8. Padding counts as `zero`.
void pool_mean_bytes(const Tensor& result, const Tensor& input, const PooledAxes& axes,
                     std::int32_t zero);

}  // namespace hr::cpu
