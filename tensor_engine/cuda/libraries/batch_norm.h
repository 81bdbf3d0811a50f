/// Batch normalisation on the working GPU.
///
/// The input is (N, C, ...) and not empty, contiguous or channels last, and a gradient has its
/// strides and dtype. The rest are contiguous vectors of its compute dtype.
#pragma once

#include "tensor_engine/cpu/norms/sums.h"

namespace hr::cuda {

/// Whether cuDNN is on, and normalises such a batch by its own statistics.
bool normalizes_on_cudnn(const Tensor& input);

/// Does that, and updates the running statistics, which may both be undefined.
cpu::Normalized normalize_on_cudnn(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                   const Tensor& running_mean, const Tensor& running_var,
                                   double momentum, double eps);

/// As in cpu/norms/channels.h.
Tensor scale_channels(const Tensor& input, const Tensor& weight, const Tensor& bias,
                      const Tensor& mean, const Tensor& scale);
cpu::NormGradients normalize_batch_backward(const Tensor& grad, const Tensor& input,
                                            const Tensor& weight, const Tensor& mean,
                                            const Tensor& scale, bool from_input, double eps);

}  // namespace hr::cuda
