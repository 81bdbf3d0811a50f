/// Convolutions on the working GPU. See Note [Three convolutions].
#pragma once

#include "tensor_engine/cpu/convolution/convolve.h"

namespace hr::cuda {

/// Whether `convolve` gives this dtype to cuDNN, and not to a plain kernel.
bool convolves_on_cudnn(DType dtype);

/// Returns the tensor that is `made`, of `shape`. The other two have one dtype and any strides.
/// It leaves out the bias.
Tensor convolve(const cpu::Convolution& convolution, cpu::Role made, const Dims& shape,
                bool channels_last);

}  // namespace hr::cuda
