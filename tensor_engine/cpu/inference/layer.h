/// Convolutions and linear layers for inference, in float32 or int8. See Note [Packed weights].
#pragma once

#include <cstdint>
#include <vector>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cpu/convolution/geometry.h"
#include "tensor_engine/cpu/quantized/grid.h"

namespace hr::cpu {

/// The most products that an int32 can surely sum, if the weights' zero points are 0.
inline constexpr std::int64_t kMostIntegerProducts = 65536;

/// `output = clamp(convolution(input, weight) + bias + residual)`. A linear layer has rank 0.
struct Layer {
  ConvolutionSizes sizes;

  /// Both float32, or uint8 and int8, with any strides. The weight has elements.
  Tensor input;
  Tensor weight;

  /// With its channels last, and no gaps. It is float32, or uint8 if the input is.
  Tensor output;

  /// Float32 or undefined. The bias is contiguous. The residual goes with a float32 input, and is
  /// laid out as the output, which it may be.
  Tensor bias;
  Tensor residual;
  Bounds bounds;

  /// For integers. The weight has a grid for each output channel.
  Grid input_grid;
  std::vector<Grid> weight_grids;
  Grid output_grid;
};

/// Overwrites the output. The result is the same for any number of threads.
void compute(const Layer& layer);

}  // namespace hr::cpu
