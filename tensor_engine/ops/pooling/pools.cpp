/// Pooling: the maxima, means and norms of windows.
#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>

#include "tensor_engine/api/pooling_operators.h"
#include "tensor_engine/cpu/convolution/convolve.h"
#include "tensor_engine/cuda/libraries/call.h"
#include "tensor_engine/cuda/libraries/pool.h"
#include "tensor_engine/ops/convolution/windows.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/pooling/shapes.h"
#include "tensor_engine/ops/products/multiply.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;
using Pair = std::tuple<Tensor, Tensor>;
using Stride = std::optional<Dims>;

Tensor in_format(const Tensor& tensor, bool last, DType dtype) {
  return (tensor.device().is_cpu() ? cpu::in_format : cuda::in_format)(tensor, last, dtype);
}

/// Calls `kernel(result, input)` with both in one format and in the dtype that kernels take.
template <class Kernel>
Tensor computed(const Tensor& input, const Dims& shape, bool last, const Kernel& kernel) {
  const DType dtype = device::operand_dtype(input.dtype());
  const Tensor result = cpu::allocate_images(shape, last, dtype);
  if (result.numel() > 0 && input.numel() > 0) {
    kernel(result, in_format(input, last, dtype));
  } else {
    device::fill(result, 0);
  }
  return device::converted(result, input.dtype());
}

Pair largest_of(const Tensor& input, const Dims& shape, bool last, const Dims& windows) {
  const Tensor places = cpu::allocate_images(shape, last, DType::int32);
  const auto kernel = [&](const Tensor& result, const Tensor& images) {
    (input.device().is_cpu() ? cpu::pool_largest : cuda::pool_largest)(
        result, places, images, pooled_axes(images.shape(), shape, windows), last);
  };
  return {computed(input, shape, last, kernel), places};
}

Tensor moved_places(const Tensor& input, const Tensor& places, const Dims& shape, bool last,
                    const Dims& windows, bool back) {
  return computed(input, shape, last, [&](const Tensor& result, const Tensor& source) {
    const Tensor& images = back ? result : source;
    const Tensor& pooled = back ? source : result;
    const Tensor where = in_format(places, last, DType::int32);
    if (input.device().is_cpu()) {
      (back ? cpu::put_places : cpu::take_places)(pooled, where, images, last);
    } else {
      (back ? cuda::put_places : cuda::take_places)(
          pooled, where, images, pooled_axes(images.shape(), pooled.shape(), windows), last);
    }
  });
}

Tensor means_of(const Tensor& input, const Dims& shape, bool last, const Dims& windows,
                bool counts_padding, Int divisor, bool back) {
  return computed(input, shape, last, [&](const Tensor& result, const Tensor& source) {
    const Tensor& images = back ? result : source;
    const Tensor& pooled = back ? source : result;
    const bool on_cpu = input.device().is_cpu();
    if (!on_cpu && divisor == 0 &&
        cuda::pool_on_cudnn(pooled, images, windows, counts_padding, last, back)) {
      return;
    }
    const auto kernel = on_cpu ? (back ? cpu::spread_means : cpu::pool_means)
                               : (back ? cuda::spread_means : cuda::pool_means);
    kernel(pooled, images,
           pooled_axes(images.shape(), pooled.shape(), windows, counts_padding, divisor), last);
  });
}

void define_primitives() {
  define(
      "_pool_largest(Tensor input, int[] shape, bool channels_last, int[] windows) -> "
      "(values, places)",
      "The maxima of a `Pooling`, and where they are.")
      .kernel(largest_of)
      .anywhere()
      .derivative("input: places, input.shape, channels_last, windows",
                  [](const Tensor& grad, const Tensor& places, const Dims& shape, bool last,
                     const Dims& windows) {
                    return _move_places(grad, places, shape, last, windows, true);
                  });

  define(
      "_move_places(Tensor input, Tensor places, int[] shape, bool channels_last, int[] windows, "
      "bool back)",
      "The elements at the places of `_pool_largest`, or the transpose of that map.")
      .kernel(moved_places)
      .anywhere()
      .derivative("input: places, input.shape, channels_last, windows, back",
                  [](const Tensor& grad, const Tensor& places, const Dims& shape, bool last,
                     const Dims& windows, bool back) {
                    return _move_places(grad, places, shape, last, windows, !back);
                  });

  define(
      "_pool_means(Tensor input, int[] shape, bool channels_last, int[] windows, "
      "bool counts_padding, int divisor, bool back)",
      "The means of a `Pooling`, or the transpose of that map.")
      .kernel(means_of)
      .anywhere()
      .derivative("input: input.shape, channels_last, windows, counts_padding, divisor, back",
                  [](const Tensor& grad, const Dims& shape, bool last, const Dims& windows,
                     bool counts_padding, Int divisor, bool back) {
                    return _pool_means(grad, shape, last, windows, counts_padding, divisor, !back);
                  });
}

template <bool kIndices>
auto largest(const Pooling& call) {
  cpu::require_dtype(call.name(), call.input().dtype(), cpu::kIntegers | cpu::kReals);
  const auto [values, places] =
      _pool_largest(call.input(), call.shape(), call.channels_last(), call.windows());
  if constexpr (kIndices) {
    return Pair(call.returned(values), call.returned(to(places, DType::int64)));
  } else {
    return call.returned(values);
  }
}

Tensor means(const Pooling& call, bool counts_padding, std::optional<Int> divisor) {
  cpu::require_dtype(call.name(), call.input().dtype(), cpu::set_of(DType::int64) | cpu::kReals);
  require(divisor != 0, "{}: divisor_override must not be 0", call.name());
  return call.returned(_pool_means(call.input(), call.shape(), call.channels_last(), call.windows(),
                                   counts_padding, divisor.value_or(0), false));
}

template <Int kRank, bool kIndices>
auto max_pool(const Tensor& input, const Dims& kernel, const Stride& stride, const Dims& padding,
              const Dims& dilation, bool ceil_mode) {
  return largest<kIndices>(
      Pooling("max", kRank, input, Sliding{kernel, stride, padding, dilation, ceil_mode}));
}

template <Int kRank, bool kIndices>
auto adaptive_max_pool(const Tensor& input, const Dims& output_size) {
  return largest<kIndices>(Pooling("adaptive_max", kRank, input, output_size));
}

template <Int kRank>
Tensor avg_pool(const Tensor& input, const Dims& kernel, const Stride& stride, const Dims& padding,
                bool ceil_mode, bool counts_padding, std::optional<Int> divisor) {
  return means(Pooling("avg", kRank, input, Sliding{kernel, stride, padding, {1}, ceil_mode}),
               counts_padding, divisor);
}

template <Int kRank>
Tensor adaptive_avg_pool(const Tensor& input, const Dims& output_size) {
  if (std::ranges::any_of(output_size, [](Int size) { return size < 0; })) {
    throw std::invalid_argument(fmt::format("adaptive_avg_pool{}d: output_size {} is negative",
                                            kRank, to_string(output_size)));
  }
  const Pooling call("adaptive_avg", kRank, input, output_size);
  cpu::require_dtype(call.name(), input.dtype(), cpu::kReals);
  if (element_count(last_of(call.shape(), kRank)) == 1) {
    const Dims pixels = last_of({-3, -2, -1}, kRank);
    if (!call.channels_last()) {
      return mean(input, pixels, true);
    }
    // A pooling sums in order, which loses digits in a long sum.
    if (element_count(last_of(input.shape(), kRank)) > 1024) {
      return clone(mean(input, pixels, true), suggested_format(input));
    }
  }
  return means(call, false, {});
}

template <Int kRank>
Tensor lp_pool(const Tensor& input, double power, const Dims& kernel, const Stride& stride,
               bool ceil_mode) {
  const Sliding sliding{.kernel = kernel, .stride = stride, .ceil_mode = ceil_mode};
  const Pooling call("lp", kRank, input, sliding);
  if (power == 0) {
    throw std::invalid_argument(fmt::format("{}: norm_type must not be 0", call.name()));
  }
  if (std::isinf(power)) {
    const double side = power > 0 ? 1 : -1;
    return largest<false>(Pooling("lp", kRank, abs(input) * side, sliding)) * side;
  }
  // A window that the edge cuts short counts as a whole one of the same mean.
  const Tensor average = means(Pooling("lp", kRank, pow(input, power), sliding), true, {});
  const Int count = element_count(per_dimension(call.name(), "kernel_size", kernel, kRank, 1));
  // Where the sum is 0 the root has no slope, and this takes it for 0.
  return pow(sign(average) * relu(abs(average)) * count, 1 / power);
}

/// What was pooled to `size`: `wanted`, if it can have been, and by default the least.
Dims unpooled_size(const std::string& name, const Dims& size, const Sliding& sliding,
                   const std::optional<Dims>& wanted) {
  const Int rank = std::ssize(size);
  const Dims kernel = per_dimension(name, "kernel_size", sliding.kernel, rank, 1);
  const Dims stride = per_dimension(name, "stride", sliding.stride.value_or(kernel), rank, 1);
  const Dims padding = per_dimension(name, "padding", sliding.padding, rank, 0);
  if (wanted && std::ssize(*wanted) != rank && std::ssize(*wanted) != rank + 2) {
    throw std::invalid_argument(fmt::format("{}: output_size needs {} or {} sizes, not {}", name,
                                            rank, rank + 2, to_string(*wanted)));
  }
  Dims result;
  for (Int i = 0; i < rank; ++i) {
    const Int usual = span_of(name, size[i], stride[i]) - 1 + kernel[i] - 2 * padding[i];
    result.push_back(wanted ? last_of(*wanted, rank)[i] : usual);
    if (result[i] < 0 || result[i] <= usual - stride[i] || result[i] >= usual + stride[i]) {
      throw std::invalid_argument(
          fmt::format("{}: an output size of {} must be positive, and less than {} away from {}",
                      name, result[i], stride[i], usual));
    }
  }
  return result;
}

template <Int kRank>
Tensor max_unpool(const Tensor& input, const Tensor& indices, const Dims& kernel,
                  const Stride& stride, const Dims& padding, const std::optional<Dims>& wanted) {
  const std::string name = fmt::format("max_unpool{}d", kRank);
  require((input.dim() == kRank + 1 || input.dim() == kRank + 2) &&
              element_count(input.shape().without(0)) > 0,
          "{}: the input needs channels and {} more dimensions, none empty, but has shape {}", name,
          kRank, to_string(input.shape()));
  require(indices.dtype() == DType::int64 && indices.shape() == input.shape(),
          "{}: indices must be int64 of the input's shape {}, not {} of shape {}", name,
          to_string(input.shape()), name_of(indices.dtype()), to_string(indices.shape()));
  const Dims size =
      unpooled_size(name, last_of(input.shape(), kRank), {kernel, stride, padding}, wanted);
  const Dims front = leading(input.shape(), kRank);
  const Tensor planes = new_zeros(input, joined(front, {element_count(size)}));
  const Tensor result = reshape(
      scatter_(planes, -1, flatten(indices, -kRank), flatten(input, -kRank)), joined(front, size));
  return kRank == 2 ? contiguous(result, suggested_format(input)) : result;
}

void define_maxima() {
  define(
      "nn.max_pool1d(Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, "
      "int[] dilation=1, bool ceil_mode=False)",
      "The largest of each window of signals.")
      .composite(max_pool<1, false>);
  define(
      "nn.max_pool1d_with_indices(Tensor input, int[] kernel_size, int[]? stride=None, int[] "
      "padding=0, int[] dilation=1, bool ceil_mode=False) -> (values, indices)",
      "`max_pool1d`, and the place of each maximum in its channel.")
      .composite(max_pool<1, true>);
  define("nn.adaptive_max_pool1d(Tensor input, int[] output_size)",
         "The maxima of even windows of signals.")
      .composite(adaptive_max_pool<1, false>);
  define(
      "nn.adaptive_max_pool1d_with_indices(Tensor input, int[] output_size) -> (values, "
      "indices)",
      "`adaptive_max_pool1d`, and the place of each maximum in its channel.")
      .composite(adaptive_max_pool<1, true>);
  define(
      "nn.max_unpool1d(Tensor input, Tensor indices, int[] kernel_size, int[]? stride=None, "
      "int[] padding=0, int[]? output_size=None)",
      "The maxima of signals at their places, among zeros.")
      .composite(max_unpool<1>)
      .autocast(Precision::single);

  define(
      "nn.max_pool2d(Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, "
      "int[] dilation=1, bool ceil_mode=False)",
      "The largest of each window of images.")
      .composite(max_pool<2, false>);
  define(
      "nn.max_pool2d_with_indices(Tensor input, int[] kernel_size, int[]? stride=None, int[] "
      "padding=0, int[] dilation=1, bool ceil_mode=False) -> (values, indices)",
      "`max_pool2d`, and the place of each maximum in its channel.")
      .composite(max_pool<2, true>);
  define("nn.adaptive_max_pool2d(Tensor input, int[] output_size)",
         "The maxima of even windows of images.")
      .composite(adaptive_max_pool<2, false>);
  define(
      "nn.adaptive_max_pool2d_with_indices(Tensor input, int[] output_size) -> (values, "
      "indices)",
      "`adaptive_max_pool2d`, and the place of each maximum in its channel.")
      .composite(adaptive_max_pool<2, true>);
  define(
      "nn.max_unpool2d(Tensor input, Tensor indices, int[] kernel_size, int[]? stride=None, "
      "int[] padding=0, int[]? output_size=None)",
      "The maxima of images at their places, among zeros.")
      .composite(max_unpool<2>)
      .autocast(Precision::single);

  define(
      "nn.max_pool3d(Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, "
      "int[] dilation=1, bool ceil_mode=False)",
      "The largest of each window of volumes.")
      .composite(max_pool<3, false>)
      .autocast(Precision::single);
  define(
      "nn.max_pool3d_with_indices(Tensor input, int[] kernel_size, int[]? stride=None, int[] "
      "padding=0, int[] dilation=1, bool ceil_mode=False) -> (values, indices)",
      "`max_pool3d`, and the place of each maximum in its channel.")
      .composite(max_pool<3, true>);
  define("nn.adaptive_max_pool3d(Tensor input, int[] output_size)",
         "The maxima of even windows of volumes.")
      .composite(adaptive_max_pool<3, false>)
      .autocast(Precision::single);
  define(
      "nn.adaptive_max_pool3d_with_indices(Tensor input, int[] output_size) -> (values, "
      "indices)",
      "`adaptive_max_pool3d`, and the place of each maximum in its channel.")
      .composite(adaptive_max_pool<3, true>)
      .autocast(Precision::single);
  define(
      "nn.max_unpool3d(Tensor input, Tensor indices, int[] kernel_size, int[]? stride=None, "
      "int[] padding=0, int[]? output_size=None)",
      "The maxima of volumes at their places, among zeros.")
      .composite(max_unpool<3>)
      .autocast(Precision::single);
}

const Definitions kDefinitions([] {
  define_primitives();
  define_maxima();

  define(
      "nn.avg_pool1d(Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, bool"
      " ceil_mode=False, bool count_include_pad=True, int? divisor_override=None)",
      "The mean of each window of signals.")
      .composite(avg_pool<1>);
  define("nn.adaptive_avg_pool1d(Tensor input, int[] output_size)",
         "The means of even windows of signals.")
      .composite(adaptive_avg_pool<1>);
  define(
      "nn.lp_pool1d(Tensor input, float norm_type, int[] kernel_size, int[]? stride=None, bool "
      "ceil_mode=False)",
      "The norm of each window of signals.")
      .composite(lp_pool<1>);

  define(
      "nn.avg_pool2d(Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, bool"
      " ceil_mode=False, bool count_include_pad=True, int? divisor_override=None)",
      "The mean of each window of images.")
      .composite(avg_pool<2>);
  define("nn.adaptive_avg_pool2d(Tensor input, int[] output_size)",
         "The means of even windows of images.")
      .composite(adaptive_avg_pool<2>);
  define(
      "nn.lp_pool2d(Tensor input, float norm_type, int[] kernel_size, int[]? stride=None, bool "
      "ceil_mode=False)",
      "The norm of each window of images.")
      .composite(lp_pool<2>);

  define(
      "nn.avg_pool3d(Tensor input, int[] kernel_size, int[]? stride=None, int[] padding=0, bool"
      " ceil_mode=False, bool count_include_pad=True, int? divisor_override=None)",
      "The mean of each window of volumes.")
      .composite(avg_pool<3>)
      .autocast(Precision::single);
  define("nn.adaptive_avg_pool3d(Tensor input, int[] output_size)",
         "The means of even windows of volumes.")
      .composite(adaptive_avg_pool<3>)
      .autocast(Precision::single);
  define(
      "nn.lp_pool3d(Tensor input, float norm_type, int[] kernel_size, int[]? stride=None, bool "
      "ceil_mode=False)",
      "The norm of each window of volumes.")
      .composite(lp_pool<3>)
      .autocast(Precision::single);
});

}  // namespace
}  // namespace hr::ops
