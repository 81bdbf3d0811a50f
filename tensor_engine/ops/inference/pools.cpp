/// Pooling with the channels last, between packed or quantized layers.
#include "tensor_engine/cpu/inference/pools.h"

#include <optional>

#include "tensor_engine/api/inference_operators.h"
#include "tensor_engine/cpu/convolution/convolve.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/ops/inference/layers.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/pooling/shapes.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;
using Stride = std::optional<Dims>;

Int checked_rank(Int rank) {
  require(rank >= 1 && rank <= 3, "pooling: rank must be 1, 2 or 3, not {}", rank);
  return rank;
}

/// Gives what `kernel(result, input, axes)` makes of them with their channels last.
template <class Kernel>
Tensor pooled(const Pooling& call, const Kernel& kernel, bool counts_padding = false,
              Int divisor = 0) {
  const DType dtype = call.input().dtype();
  const Tensor result = cpu::allocate_images(call.shape(), true, dtype);
  if (result.numel() > 0) {
    require(call.input().numel() > 0, "{}: the images are empty", call.name());
    const Tensor input = cpu::in_format(call.input(), true, dtype);
    kernel(result, input,
           pooled_axes(input.shape(), call.shape(), call.windows(), counts_padding, divisor));
  }
  return call.returned(result);
}

Tensor maxima(const Pooling& call) {
  if (call.input().dtype() != DType::uint8) {
    require_dtype_of(call.name(), "input", call.input(), DType::float32);
  }
  return pooled(call, cpu::pool_largest_values);
}

Tensor means(const Pooling& call, const Tensor& zero_point, bool counts_padding = false,
             std::optional<Int> divisor = {}) {
  require_dtype_of(call.name(), "input", call.input(), DType::uint8);
  require(divisor != 0, "{}: divisor_override must not be 0", call.name());
  const bool is_number = zero_point.numel() == 1 && is_integral(zero_point.dtype());
  const Int zero = is_number ? *cpu::packed(zero_point, DType::int64).data<Int>() : -1;
  require(zero >= 0 && zero <= 255, "{}: the zero point must be one integer from 0 to 255",
          call.name());
  const auto kernel = [&](const Tensor& result, const Tensor& input, const cpu::PooledAxes& axes) {
    cpu::pool_mean_bytes(result, input, axes, static_cast<std::int32_t>(zero));
  };
  return pooled(call, kernel, counts_padding, divisor.value_or(0));
}

const Definitions kDefinitions([] {
  define(
      "_packed_max_pool(Tensor input, int rank, int[] kernel_size, int[]? stride=None, "
      "int[] padding=0, int[] dilation=1, bool ceil_mode=False)",
      "The largest of each window of a float32 or uint8 tensor. The channels come last.")
      .kernel([](const Tensor& input, Int rank, const Dims& kernel, const Stride& stride,
                 const Dims& padding, const Dims& dilation, bool ceil_mode) {
        const Sliding sliding{kernel, stride, padding, dilation, ceil_mode};
        return maxima(Pooling("max", checked_rank(rank), input, sliding));
      })
      .constant();

  define(
      "_quantized_avg_pool(Tensor input, Tensor zero_point, int rank, int[] kernel_size, "
      "int[]? stride=None, int[] padding=0, bool ceil_mode=False, bool count_include_pad=True, "
      "int? divisor_override=None)",
      "The mean of each window of a uint8 tensor. The channels come last.")
      .kernel([](const Tensor& input, const Tensor& zero, Int rank, const Dims& kernel,
                 const Stride& stride, const Dims& padding, bool ceil_mode, bool counts_padding,
                 std::optional<Int> divisor) {
        const Sliding sliding{kernel, stride, padding, {1}, ceil_mode};
        return means(Pooling("avg", checked_rank(rank), input, sliding), zero, counts_padding,
                     divisor);
      })
      .constant();

  define(
      "_quantized_adaptive_avg_pool(Tensor input, Tensor zero_point, int rank, int[] output_size)",
      "`_quantized_avg_pool` with windows that give `output_size`.")
      .kernel([](const Tensor& input, const Tensor& zero, Int rank, const Dims& output_size) {
        return means(Pooling("adaptive_avg", checked_rank(rank), input, output_size), zero);
      })
      .constant();
});

}  // namespace
}  // namespace hr::ops
