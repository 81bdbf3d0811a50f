/// Quantization that stays in floating point, so that a model can be trained for it.

#include "tensor_engine/api/quantized_operators.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;

/// `scale` and `zero_point` broadcast. The gradient passes where nothing was clamped.
Tensor faked(std::string_view name, const Tensor& input, const Tensor& scale,
             const Tensor& zero_point, Int least, Int most) {
  require(!is_integral(input.dtype()) && !is_complex(input.dtype()),
          "{}: the input must be of floating point, not {}", name, name_of(input.dtype()));
  require(least <= most, "{}: quant_min {} is more than quant_max {}", name, least, most);
  const DType work = input.dtype() == DType::float64 ? DType::float64 : DType::float32;
  const Tensor step = to(detach(scale), work);
  const Tensor zero = to(detach(zero_point), work);
  const Tensor nearest = round(to(detach(input), work) * reciprocal(step)) + zero;
  const Tensor clamped = clamp(nearest, least, most);
  return _straight_through(input, to((clamped - zero) * step, input.dtype()), eq(nearest, clamped));
}

constexpr std::string_view kPerTensor = "fake_quantize_per_tensor_affine";
constexpr std::string_view kPerChannel = "fake_quantize_per_channel_affine";

const Definitions kDefinitions([] {
  define("_straight_through(Tensor input, Tensor values, Tensor passes)",
         "`values`, with the gradient of `input` where `passes` is true.")
      .kernel([](const Tensor& /*input*/, const Tensor& values, const Tensor& /*passes*/) {
        return clone(values);
      })
      .anywhere()
      .derivative("input: passes",
                  [](const Tensor& grad, const Tensor& passes) { return grad * passes; })
      .constant("values")
      .constant("passes");

  define(
      "fake_quantize_per_tensor_affine(Tensor input, float scale, int zero_point, int quant_min, "
      "int quant_max)",
      "Each element quantized and dequantized. The gradient passes where nothing was clamped.")
      .composite([](const Tensor& input, double scale, Int zero_point, Int least, Int most) {
        require(zero_point >= least && zero_point <= most,
                "{}: zero_point {} is not between quant_min {} and quant_max {}", kPerTensor,
                zero_point, least, most);
        return faked(kPerTensor, input, full({}, scale, {DType::float32}),
                     full({}, zero_point, {DType::int64}), least, most);
      });

  define(
      "fake_quantize_per_tensor_affine(Tensor input, Tensor scale, Tensor zero_point, "
      "int quant_min, int quant_max)",
      "`scale` and `zero_point` may be tensors of one element.")
      .composite([](const Tensor& input, const Tensor& scale, const Tensor& zero_point, Int least,
                    Int most) {
        require(scale.numel() == 1 && zero_point.numel() == 1,
                "{}: scale and zero_point must have one element, not {} and {}", kPerTensor,
                scale.numel(), zero_point.numel());
        return faked(kPerTensor, input, reshape(scale, Dims()), reshape(zero_point, Dims()), least,
                     most);
      });

  define(
      "fake_quantize_per_channel_affine(Tensor input, Tensor scale, Tensor zero_point, int axis, "
      "int quant_min, int quant_max)",
      "`fake_quantize_per_tensor_affine` with a scale and a zero point for each place along "
      "`axis`.")
      .composite([](const Tensor& input, const Tensor& scale, const Tensor& zero_point, Int axis,
                    Int least, Int most) {
        Dims shape{input.size(axis)};
        require(scale.shape() == shape && zero_point.shape() == shape,
                "{}: scale and zero_point must have shape {}, not {} and {}", kPerChannel,
                to_string(shape), to_string(scale.shape()), to_string(zero_point.shape()));
        for (Int dim = wrap_dim(axis, input.dim()) + 1; dim < input.dim(); ++dim) {
          shape.push_back(1);
        }
        return faked(kPerChannel, input, reshape(scale, shape), reshape(zero_point, shape), least,
                     most);
      });
});

}  // namespace
}  // namespace hr::ops
