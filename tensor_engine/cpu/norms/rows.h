/// Layer and RMS normalisation, which have a weight and a bias for each element of a row.
///
/// Tensors are contiguous, all float32 or all float64, and not empty. A row is as long as `weight`.
#pragma once

#include "tensor_engine/cpu/norms/sums.h"

namespace hr::cpu {

/// The mean is taken for 0 unless the rows are `centered`.
Normalized normalize_rows(const Tensor& input, const Tensor& weight, const Tensor& bias, double eps,
                          bool centered);

NormGradients normalize_rows_backward(const Tensor& grad, const Tensor& input, const Tensor& weight,
                                      const Tensor& mean, const Tensor& scale, bool centered);

}  // namespace hr::cpu
