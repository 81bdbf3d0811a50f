/// Copies the windows of images into columns, and adds columns back into images.
#pragma once

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cpu/convolution/geometry.h"

namespace hr::cpu {

/// Both tensors are contiguous and of one `accumulator_dtype`. For each plane of `sizes.input`,
/// `columns` has a plane of `sizes.output` for each place in the kernel.
void unfold_patches(const Tensor& columns, const Tensor& images, const ConvolutionSizes& sizes);
void fold_patches(const Tensor& images, const Tensor& columns, const ConvolutionSizes& sizes);

/// The entries of `list` from `first` on, as the last axes. The others are `rest`.
Axes axes_of(const Dims& list, std::size_t first = 0, std::int64_t rest = 1);

}  // namespace hr::cpu
