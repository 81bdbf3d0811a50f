/// Operators on 8-bit integers.
///
/// Note [Quantized tensors]
/// A quantized tensor is three plain ones: its integers, a float32 scale and an integer zero point.
/// Activations are uint8, with one scale. Weights are int8, with one or with one for each output
/// channel. So modules, graphs and files hold them as they hold any tensors.
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "tensor_engine/api/quantized_operators.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/quantized/elements.h"
#include "tensor_engine/ops/convolution/windows.h"
#include "tensor_engine/ops/inference/layers.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;
using Grids = std::vector<cpu::Grid>;

/// One, or `count`. `whose` names the tensor that has `dtype`.
Grids grids_of(std::string_view name, std::string_view whose, const Tensor& scale,
               const Tensor& zero_point, DType dtype, Int count) {
  require(dtype == DType::uint8 || dtype == DType::int8, "{}: the {} must be uint8 or int8, not {}",
          name, whose, name_of(dtype));
  require(scale.dtype() == DType::float32 && is_integral(zero_point.dtype()),
          "{}: the {} needs a float32 scale and an integer zero point, not {} and {}", name, whose,
          name_of(scale.dtype()), name_of(zero_point.dtype()));
  require(scale.numel() == zero_point.numel() && (scale.numel() == 1 || scale.numel() == count),
          "{}: the {} has {} scales and {} zero points, but needs {} of each", name, whose,
          scale.numel(), zero_point.numel(), count == 1 ? "1" : fmt::format("1 or {}", count));
  const Tensor scales = cpu::packed(scale, DType::float32);
  const Tensor zeros = cpu::packed(zero_point, DType::int64);
  const float* const scale_at = scales.data<float>();
  const Int* const zero_at = zeros.data<Int>();
  const Int least = dtype == DType::int8 ? -128 : 0;
  Grids grids(scales.numel());
  for (std::size_t i = 0; i < grids.size(); ++i) {
    require(std::isnormal(scale_at[i]) && scale_at[i] > 0,
            "{}: the {}'s scale must be positive and finite, not {}", name, whose, scale_at[i]);
    require(zero_at[i] >= least && zero_at[i] <= least + 255,
            "{}: the {}'s zero point must be from {} to {}, not {}", name, whose, least,
            least + 255, zero_at[i]);
    grids[i] = {scale_at[i], static_cast<std::int32_t>(zero_at[i])};
  }
  return grids;
}

cpu::Grid grid_of(std::string_view name, std::string_view whose, const Tensor& scale,
                  const Tensor& zero_point) {
  return grids_of(name, whose, scale, zero_point, DType::uint8, 1)[0];
}

/// How many channels lie along `axis`, and how many adjacent elements have each. One scale makes
/// the whole tensor one channel.
std::pair<Int, Int> channels_of(const Tensor& tensor, const Tensor& scale, Int axis) {
  if (scale.numel() == 1 || tensor.dim() == 0) {
    return {1, tensor.numel()};
  }
  const Int dim = wrap_dim(axis, tensor.dim());
  return {tensor.size(dim), element_count(last_of(tensor.shape(), tensor.dim() - dim - 1))};
}

Tensor quantized(const Tensor& input, const Grids& grids, Int run, DType dtype) {
  const bool keeps_layout = grids.size() == 1 && input.is_dense();
  const Tensor source = keeps_layout ? input : cpu::packed(input, DType::float32);
  Tensor result = allocate(source.shape(), strides_like(source), dtype);
  cpu::quantize(result, source, grids, run);
  return result;
}

void define_conversions() {
  define("_quantize(Tensor input, Tensor scale, Tensor zero_point, DType dtype, int axis=0)",
         "The nearest integers. Several scales are those of the places along `axis`.")
      .kernel([](const Tensor& input, const Tensor& scale, const Tensor& zero_point, DType dtype,
                 Int axis) {
        require_dtype_of("quantize", "input", input, DType::float32);
        const auto [count, run] = channels_of(input, scale, axis);
        return quantized(input, grids_of("quantize", "result", scale, zero_point, dtype, count),
                         run, dtype);
      })
      .constant();

  define("_dequantize(Tensor input, Tensor scale, Tensor zero_point, int axis=0)",
         "The contiguous float32 numbers that the integers stand for.")
      .kernel([](const Tensor& input, const Tensor& scale, const Tensor& zero_point, Int axis) {
        const auto [count, run] = channels_of(input, scale, axis);
        const Grids grids =
            grids_of("dequantize", "input", scale, zero_point, input.dtype(), count);
        Tensor result = allocate(input.shape(), DType::float32);
        cpu::dequantize(result, cpu::packed(input, input.dtype()), grids, run);
        return result;
      })
      .constant();
}

/// Sets all but the input's grid and the result's.
void take_weight(std::string_view name, cpu::Layer& layer, const Tensor& scale,
                 const Tensor& zero_point, Limit min, Limit max) {
  require_dtype_of(name, "weight", layer.weight, DType::int8);
  const Int outputs = layer.weight.size(0);
  Grids grids = grids_of(name, "weight", scale, zero_point, DType::int8, outputs);
  const bool centred = std::ranges::all_of(grids, [](cpu::Grid grid) { return grid.zero == 0; });
  const Int most = cpu::kMostIntegerProducts / (centred ? 1 : 2);
  require(layer.weight.numel() / outputs <= most,
          "{}: an output channel has {} weights, and a sum of more than {} could overflow. Leave "
          "this layer in float.",
          name, layer.weight.numel() / outputs, most);
  grids.resize(outputs, cpu::Grid(grids[0]));
  layer.weight_grids = std::move(grids);
  layer.bounds = bounds_of(name, min, max);
}

Tensor static_layer(std::string_view name, CheckedLayer& call, cpu::Grid input, cpu::Grid result) {
  require_dtype_of(name, "input", call.layer.input, DType::uint8);
  call.layer.input_grid = input;
  call.layer.output_grid = result;
  return call.compute_into(allocate(call.shape(), call.strides(), DType::uint8));
}

/// The finest that holds 0 and every element.
cpu::Grid grid_for(std::string_view name, const Tensor& input) {
  if (input.numel() == 0) {
    return {};
  }
  const double low = std::min<double>(*amin(input).data<float>(), 0);
  const double high = std::max<double>(*amax(input).data<float>(), 0);
  require(std::isfinite(high - low), "{}: the input has an infinity or a NaN", name);
  const double scale = std::max<double>((high - low) / 255, std::numeric_limits<float>::min());
  return {static_cast<float>(scale), static_cast<std::int32_t>(std::nearbyint(-low / scale))};
}

void define_layers() {
  define(
      "_quantized_conv(Tensor input, Tensor input_scale, Tensor input_zero_point, Tensor weight, "
      "Tensor weight_scale, Tensor weight_zero_point, Tensor? bias, Tensor scale, "
      "Tensor zero_point, int[] stride, int[] padding, int[] dilation, int groups, "
      "float? min=None, float? max=None)",
      "A convolution from uint8 to uint8, clamped. The channels come last.")
      .kernel([](const Tensor& input, const Tensor& input_scale, const Tensor& input_zero,
                 const Tensor& weight, const Tensor& weight_scale, const Tensor& weight_zero,
                 const Tensor& bias, const Tensor& scale, const Tensor& zero, const Dims& stride,
                 const Dims& padding, const Dims& dilation, Int groups, Limit min, Limit max) {
        constexpr std::string_view kName = "quantized convolution";
        CheckedLayer call(kName, input, weight, bias, stride, padding, dilation, groups);
        take_weight(kName, call.layer, weight_scale, weight_zero, min, max);
        return static_layer(kName, call, grid_of(kName, "input", input_scale, input_zero),
                            grid_of(kName, "result", scale, zero));
      })
      .constant();

  define(
      "_quantized_linear(Tensor input, Tensor input_scale, Tensor input_zero_point, Tensor weight, "
      "Tensor weight_scale, Tensor weight_zero_point, Tensor? bias, Tensor scale, "
      "Tensor zero_point, float? min=None, float? max=None)",
      "`linear` from uint8 to uint8, clamped.")
      .kernel([](const Tensor& input, const Tensor& input_scale, const Tensor& input_zero,
                 const Tensor& weight, const Tensor& weight_scale, const Tensor& weight_zero,
                 const Tensor& bias, const Tensor& scale, const Tensor& zero, Limit min,
                 Limit max) {
        constexpr std::string_view kName = "quantized linear";
        CheckedLayer call(kName, input, weight, bias);
        take_weight(kName, call.layer, weight_scale, weight_zero, min, max);
        return static_layer(kName, call, grid_of(kName, "input", input_scale, input_zero),
                            grid_of(kName, "result", scale, zero));
      })
      .constant();

  define(
      "_dynamic_linear(Tensor input, Tensor weight, Tensor weight_scale, Tensor weight_zero_point, "
      "Tensor? bias, float? min=None, float? max=None)",
      "`linear` from float32 to float32, clamped, for which the input is quantized by its range.")
      .kernel([](const Tensor& input, const Tensor& weight, const Tensor& weight_scale,
                 const Tensor& weight_zero, const Tensor& bias, Limit min, Limit max) {
        constexpr std::string_view kName = "dynamic quantized linear";
        require_dtype_of(kName, "input", input, DType::float32);
        CheckedLayer call(kName, input, weight, bias);
        cpu::Layer& layer = call.layer;
        take_weight(kName, layer, weight_scale, weight_zero, min, max);
        layer.input_grid = grid_for(kName, layer.input);
        layer.input = quantized(layer.input, {layer.input_grid}, input.numel(), DType::uint8);
        return call.compute_into(allocate(call.shape(), DType::float32));
      })
      .constant();
}

/// `tensor` in the shape and the layout of `result`.
Tensor laid_out_as(const Tensor& result, const Tensor& tensor) {
  if (tensor.shape() == result.shape() && tensor.strides() == result.strides()) {
    return tensor;
  }
  Tensor copy = allocate(result.shape(), result.strides(), DType::uint8);
  cpu::copy(copy, tensor);
  return copy;
}

Tensor summed(std::string_view name, cpu::Quantized a, cpu::Quantized b, cpu::Grid grid,
              cpu::Bounds bounds) {
  require_dtype_of(name, "input", a.values, DType::uint8);
  require_dtype_of(name, "other", b.values, DType::uint8);
  const Dims shape = broadcast_shapes(a.values.shape(), b.values.shape());
  Tensor result = shape == a.values.shape() ? allocate(shape, strides_like(a.values), DType::uint8)
                                            : allocate(shape, DType::uint8);
  a.values = laid_out_as(result, a.values);
  b.values = laid_out_as(result, b.values);
  cpu::add_quantized({result, grid}, a, b, bounds);
  return result;
}

void define_sums() {
  define(
      "_quantized_add(Tensor input, Tensor input_scale, Tensor input_zero_point, Tensor other, "
      "Tensor other_scale, Tensor other_zero_point, Tensor scale, Tensor zero_point, "
      "float? min=None, float? max=None)",
      "The sum of two uint8 tensors, clamped.")
      .kernel([](const Tensor& input, const Tensor& input_scale, const Tensor& input_zero,
                 const Tensor& other, const Tensor& other_scale, const Tensor& other_zero,
                 const Tensor& scale, const Tensor& zero, Limit min, Limit max) {
        constexpr std::string_view kName = "quantized add";
        return summed(kName, {input, grid_of(kName, "input", input_scale, input_zero)},
                      {other, grid_of(kName, "other", other_scale, other_zero)},
                      grid_of(kName, "result", scale, zero), bounds_of(kName, min, max));
      })
      .constant();

  define("_quantized_clamp(Tensor input, Tensor scale, Tensor zero_point, float? min, float? max)",
         "A uint8 tensor, clamped to the integers that are nearest to `min` and `max`.")
      .kernel(
          [](const Tensor& input, const Tensor& scale, const Tensor& zero, Limit min, Limit max) {
            constexpr std::string_view kName = "quantized clamp";
            const cpu::Grid grid = grid_of(kName, "input", scale, zero);
            return summed(kName, {input, grid}, {input, {.scale = 0}}, grid,
                          bounds_of(kName, min, max));
          })
      .constant();
}

const Definitions kDefinitions([] {
  define_conversions();
  define_layers();
  define_sums();
});

}  // namespace
}  // namespace hr::ops
