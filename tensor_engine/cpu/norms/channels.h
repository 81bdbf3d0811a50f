/// Batch, instance and group normalisation, which have a weight and a bias for each channel.
///
/// Tensors are all float32 or all float64, and not empty. The input is (N, C, ...), contiguous or
/// channels last, and a gradient has its strides. The rest are contiguous vectors.
#pragma once

#include "tensor_engine/cpu/norms/sums.h"

namespace hr::cpu {

/// As a number of groups: each channel is one set, over all the samples.
inline constexpr std::int64_t kWholeBatch = 0;

/// Normalises each of the `groups` of each sample. `variance`, of float64, gets that of each set.
Normalized normalize_channels(const Tensor& input, const Tensor& weight, const Tensor& bias,
                              std::int64_t groups, double eps, const Tensor& variance);

/// The output for a given `mean` and `scale` of each channel.
Tensor scale_channels(const Tensor& input, const Tensor& weight, const Tensor& bias,
                      const Tensor& mean, const Tensor& scale);

/// The gradients of the first if the statistics are `from_input`, and else of the second.
NormGradients normalize_channels_backward(const Tensor& grad, const Tensor& input,
                                          const Tensor& weight, const Tensor& mean,
                                          const Tensor& scale, std::int64_t groups,
                                          bool from_input);

}  // namespace hr::cpu
