/// Large float32 convolutions with 3 x 3 kernels, in 4/9 of the multiplications.
///
/// Note [Winograd]
/// This is F(2 x 2, 3 x 3) of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks".
/// A tile of 2 x 2 outputs is a linear map of 16 products, each of a linear map of the tile's 4 x 4
/// inputs and one of the kernel. Over all tiles and channels, those are 16 products of matrices.
/// The maps only add, subtract and halve, so results are about as accurate as plain sums; but an
/// infinity may become NaN. oneDNN 3 has no such kernel for a processor.
#pragma once

#include "tensor_engine/cpu/convolution/convolve.h"

namespace hr::cpu {

/// Whether it can do a float32 convolution of these sizes, and faster than oneDNN.
bool suits_winograd(const ConvolutionSizes& sizes);

/// As `convolve`.
void convolve_by_winograd(const Convolution& convolution, Role made);

}  // namespace hr::cpu
