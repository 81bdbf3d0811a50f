/// A layer, a residual sum and an activation as one operator, for any dtype and device.
#include "tensor_engine/api/convolution_operators.h"
#include "tensor_engine/api/inference_operators.h"
#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/ops/inference/layers.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

Tensor finished(Tensor result, const Tensor& residual, Limit min, Limit max) {
  if (residual.defined()) {
    const bool fits = residual.shape() == result.shape() && residual.dtype() == result.dtype();
    result = fits ? add_(result, residual) : add(result, residual);
  }
  return min || max
             ? clamp_(result, min ? Operand(*min) : Operand(), max ? Operand(*max) : Operand())
             : result;
}

const Definitions kDefinitions([] {
  define(
      "_fused_conv(Tensor input, Tensor weight, Tensor? bias, int[] stride, int[] padding, "
      "int[] dilation, int groups, Tensor? residual=None, float? min=None, float? max=None)",
      "A convolution of one to three dimensions, plus `residual`, clamped.")
      .composite([](const Tensor& input, const Tensor& weight, const Tensor& bias,
                    const Dims& stride, const Dims& padding, const Dims& dilation,
                    std::int64_t groups, const Tensor& residual, Limit min, Limit max) {
        using nn::functional::conv1d;
        using nn::functional::conv2d;
        using nn::functional::conv3d;
        return finished(
            weight.dim() == 3   ? conv1d(input, weight, bias, stride, padding, dilation, groups)
            : weight.dim() == 4 ? conv2d(input, weight, bias, stride, padding, dilation, groups)
                                : conv3d(input, weight, bias, stride, padding, dilation, groups),
            residual, min, max);
      });

  define(
      "_fused_linear(Tensor input, Tensor weight, Tensor? bias, Tensor? residual=None, "
      "float? min=None, float? max=None)",
      "`linear`, plus `residual`, clamped.")
      .composite([](const Tensor& input, const Tensor& weight, const Tensor& bias,
                    const Tensor& residual, Limit min, Limit max) {
        return finished(nn::functional::linear(input, weight, bias), residual, min, max);
      });
});

}  // namespace
}  // namespace hr::ops
