#include "tensor_engine/cuda/picks/images.h"

#include "tensor_engine/cuda/folds/grids.h"
#include "tensor_engine/cuda/kernels/images.h"
#include "tensor_engine/cuda/memory/transfer.h"

namespace hr::cuda {
namespace {

using Int = std::int64_t;

constexpr const char* kHeader = "tensor_engine/cuda/kernels/images.h";

Tensor uploaded(const Tensor& table) {
  Tensor copy = allocate(table.shape(), table.dtype());
  upload(copy.raw_data(), copy.device().index, table.raw_data(), table.nbytes());
  return copy;
}

gpu::PatchArguments patches_of(const Tensor& images, const Tensor& columns, Int count,
                               const cpu::ConvolutionSizes& sizes) {
  const auto axis = [&](std::size_t i) {
    using Size = gpu::Divisor<Int>;
    return gpu::WindowAxis{Size(sizes.input[i]),  Size(sizes.kernel[i]), Size(sizes.output[i]),
                           Size(sizes.stride[i]), sizes.dilation[i],     sizes.padding[i]};
  };
  return {images.raw_data(), columns.raw_data(), count, axis(1), axis(2)};
}

}  // namespace

void resample(const Tensor& result, const Tensor& input, Int dim,
              const cpu::Resampling& resampling) {
  static Kernels kernels(kHeader);
  const Int from = input.size(dim);
  const Int to = result.size(dim);
  const Int inner = to > 1 ? result.stride(dim) : from > 1 ? input.stride(dim) : 1;
  // The taps follow from the sizes alone, like any other plan.
  const cpu::ResamplingTaps taps = cpu::resampling_taps(from, to, resampling, input.dtype());
  const Tensor places = uploaded(taps.places);
  const Tensor weights = uploaded(taps.weights);
  launch_typed(
      kernels, "resample", input.dtype(), grid_for(result.numel()),
      gpu::ResampleArguments{result.raw_data(), input.raw_data(), places.data<Int>(),
                             places.data<Int>() + to + 1, weights.raw_data(), result.numel(), from,
                             gpu::Divisor<Int>(to), gpu::Divisor<Int>(inner)});
}

void unfold_patches(const Tensor& columns, const Tensor& images,
                    const cpu::ConvolutionSizes& sizes) {
  static Kernels kernels(kHeader);
  if (columns.numel() > 0) {
    launch_typed(kernels, "unfold_patches", images.dtype(), grid_for(columns.numel()),
                 patches_of(images, columns, columns.numel(), sizes));
  }
}

void fold_patches(const Tensor& images, const Tensor& columns, const cpu::ConvolutionSizes& sizes) {
  static Kernels kernels(kHeader);
  if (images.numel() > 0) {
    launch_typed(kernels, "fold_patches", images.dtype(), grid_for(images.numel()),
                 patches_of(images, columns, images.numel(), sizes));
  }
}

}  // namespace hr::cuda
