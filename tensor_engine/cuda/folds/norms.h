/// Layer, RMS and group normalisation on the working GPU, as in cpu/norms/.
///
/// Tensors are contiguous and not empty. The input and its gradient are of any one real floating
/// dtype, and the others of its compute dtype. A weight, a bias or a variance may be undefined.
#pragma once

#include <cstdint>

#include "tensor_engine/cpu/norms/sums.h"

namespace hr::cuda {

/// `row` is the shape of a row, and of the weight.
cpu::Normalized normalize_rows(const Tensor& input, const Tensor& weight, const Tensor& bias,
                               const Dims& row, double eps, bool centered);
cpu::NormGradients normalize_rows_backward(const Tensor& grad, const Tensor& input,
                                           const Tensor& weight, const Tensor& mean,
                                           const Tensor& scale, const Dims& row, bool centered);

/// For each of the `groups` of each sample. `variance`, of float64, gets that of each.
cpu::Normalized normalize_groups(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                 std::int64_t groups, double eps, const Tensor& variance);
cpu::NormGradients normalize_groups_backward(const Tensor& grad, const Tensor& input,
                                             const Tensor& weight, const Tensor& mean,
                                             const Tensor& scale, std::int64_t groups);

}  // namespace hr::cuda
