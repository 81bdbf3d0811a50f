#include "tensor_engine/cuda/libraries/batch_norm.h"

#include <limits>

#include "tensor_engine/cuda/folds/fold.h"
#include "tensor_engine/cuda/folds/grids.h"
#include "tensor_engine/cuda/kernels/batch_norm.h"
#include "tensor_engine/cuda/libraries/call.h"

namespace hr::cuda {
namespace {

using Int = std::int64_t;

constexpr const char* kHeader = "tensor_engine/cuda/kernels/batch_norm.h";

/// cuDNN's kernels may give each sample a y of their grid.
constexpr Int kMostSamples = 65535;

Int pixels_of(const Tensor& input) {
  return input.numel() / input.size(0) / input.size(1);
}

Tensor allocate_like(const Tensor& input) {
  return allocate(input.shape(), input.strides(), input.dtype());
}

BatchNorm norm_of(const Tensor& input, const Tensor& weight, const Tensor& mean,
                  const Tensor& scale, double eps) {
  const Dims shape =
      input.dim() <= 5 ? input.shape() : Dims{input.size(0), input.size(1), pixels_of(input)};
  return {input.dtype(),
          images_of(shape, !input.is_contiguous()),
          eps,
          input.raw_data(),
          weight.raw_data(),
          mean.raw_data(),
          scale.raw_data()};
}

gpu::ChannelArguments arguments_of(const Tensor& input, const Tensor& weight, const Tensor& mean,
                                   const Tensor& scale) {
  return {.input = input.raw_data(),
          .mean = mean.raw_data(),
          .scale = scale.raw_data(),
          .weight = weight.raw_data(),
          .count = input.numel(),
          .channels = gpu::Divisor<Int>(input.size(1)),
          .inner = gpu::Divisor<Int>(input.is_contiguous() ? pixels_of(input) : 1)};
}

Tensor scaled(const Tensor& input, gpu::ChannelArguments p) {
  static Kernels kernels(kHeader);
  Tensor result = allocate_like(input);
  p.out = result.raw_data();
  const Int most = 16 / static_cast<Int>(item_size(input.dtype()));
  const Int run = p.inner.value == 1 ? p.channels.value : p.inner.value;
  const Int width = run % most == 0 && is_aligned(p.input, 16) && is_aligned(p.grad, 16) ? most : 1;
  const Kernel kernel = kernels.get(variant(input.dtype(), width), [&] {
    return fmt::format("scale_channels<{}, {}>", type_name(input.dtype()), width);
  });
  launch(kernel, grid_for(p.count / width), p);
  return result;
}

/// [1, 2, channels]: the gradients of the weight and of the bias.
Tensor summed(DType dtype, gpu::ChannelArguments p) {
  static Kernels kernels(kHeader);
  const Int channels = p.channels.value;
  const Int length = p.count / channels;
  const bool in_columns = p.inner.value == 1;
  Grid grid = column_grid(channels, length);
  if (!in_columns) {
    grid = row_grid(channels, power_for(length / 4, 1, gpu::kFoldThreads));
    const Int pieces = std::min(kBusyBlocks / grid.blocks.x, length / (8 * Int{grid.threads.x}));
    grid.blocks = extent(grid.blocks.x, std::max<Int>(pieces, 1));
  }
  const Tensor parts = allocate({grid.blocks.y, 2, channels}, cpu::compute_dtype(dtype));
  p.out = parts.raw_data();
  const Kernel kernel = kernels.get(variant(dtype, in_columns), [&] {
    return fmt::format("sum_channels<{}, {}Team>", type_name(dtype), in_columns ? "Column" : "Row");
  });
  launch(kernel, grid, p);
  return parts.size(0) == 1 ? parts : cuda::fold(cpu::Fold::sum, parts, 1, true, parts.dtype());
}

}  // namespace

bool normalizes_on_cudnn(const Tensor& input) {
  return backends().cudnn && input.dtype() != DType::bfloat16 && pixels_of(input) > 1 &&
         input.size(0) <= kMostSamples && input.numel() <= std::numeric_limits<int>::max();
}

cpu::Normalized normalize_on_cudnn(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                   const Tensor& running_mean, const Tensor& running_var,
                                   double momentum, double eps) {
  cpu::Normalized result{allocate_like(input), allocate(weight.shape(), weight.dtype()),
                         allocate(weight.shape(), weight.dtype())};
  call_library(&Libraries::normalize, norm_of(input, weight, result.mean, result.scale, eps),
               bias.raw_data(),
               RunningStatistics{address_of(running_mean), address_of(running_var), momentum},
               result.output.raw_data());
  return result;
}

Tensor scale_channels(const Tensor& input, const Tensor& weight, const Tensor& bias,
                      const Tensor& mean, const Tensor& scale) {
  gpu::ChannelArguments p = arguments_of(input, weight, mean, scale);
  p.bias = bias.raw_data();
  return scaled(input, p);
}

cpu::NormGradients normalize_batch_backward(const Tensor& grad, const Tensor& input,
                                            const Tensor& weight, const Tensor& mean,
                                            const Tensor& scale, bool from_input, double eps) {
  if (from_input && normalizes_on_cudnn(input)) {
    cpu::NormGradients found{allocate_like(input), allocate(weight.shape(), weight.dtype()),
                             allocate(weight.shape(), weight.dtype())};
    call_library(&Libraries::normalize_backward, norm_of(input, weight, mean, scale, eps),
                 grad.raw_data(), found.input.raw_data(), found.weight.raw_data(),
                 found.bias.raw_data());
    return found;
  }
  gpu::ChannelArguments p = arguments_of(input, weight, mean, scale);
  p.grad = grad.raw_data();
  const Tensor sums = summed(input.dtype(), p);
  p.sums = from_input ? sums.raw_data() : nullptr;
  return {scaled(input, p), view_of(sums, weight.shape(), {1}, 0),
          view_of(sums, weight.shape(), {1}, weight.numel())};
}

}  // namespace hr::cuda
