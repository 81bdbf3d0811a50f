/// The functions of cpu/convolution/resample.h and patches.h, for images on the working GPU.
#pragma once

#include "tensor_engine/cpu/convolution/geometry.h"
#include "tensor_engine/cpu/convolution/resample.h"

namespace hr::cuda {

void resample(const Tensor& result, const Tensor& input, std::int64_t dim,
              const cpu::Resampling& resampling);

/// For two spatial dimensions.
void unfold_patches(const Tensor& columns, const Tensor& images,
                    const cpu::ConvolutionSizes& sizes);
void fold_patches(const Tensor& images, const Tensor& columns, const cpu::ConvolutionSizes& sizes);

}  // namespace hr::cuda
