/// The reductions of cpu/reduce/fold.h, for a tensor on the working GPU.
#pragma once

#include <cstdint>
#include <tuple>

#include "tensor_engine/cpu/reduce/fold.h"

namespace hr::cuda {

Tensor fold(cpu::Fold kind, const Tensor& input, cpu::DimSet dims, bool keepdim, DType work);

// The input of these has elements.

/// The sums in `work`, which is inexact, over `divisor`.
Tensor divided_sum(const Tensor& input, cpu::DimSet dims, bool keepdim, DType work, double divisor);

/// The sums of the squared deviations of real floats from their mean, over `divisor`. They are in
/// the compute dtype.
Tensor variance(const Tensor& input, cpu::DimSet dims, bool keepdim, double divisor);

/// The `max` or the `min` along the one dimension in `dims`, and where it first occurs.
std::tuple<Tensor, Tensor> located(cpu::Fold kind, const Tensor& input, cpu::DimSet dims,
                                   bool keepdim, DType work);

}  // namespace hr::cuda
