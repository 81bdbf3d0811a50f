/// The functions of cpu/layers/attention.h on the working GPU, for 16-bit floats too. A mask of
/// numbers has the compute dtype, and so do the gradients.
///
/// They take a block of the queries at a time, so that the scores in memory stay bounded. The
/// products are cuBLAS's, and the backward pass computes the scores again.
#pragma once

#include "tensor_engine/cpu/layers/attention.h"

namespace hr::cuda {

Tensor attend(const cpu::Attention& attention);
std::tuple<Tensor, Tensor, Tensor> attend_backward(const cpu::Attention& attention,
                                                   const Tensor& grad);

}  // namespace hr::cuda
