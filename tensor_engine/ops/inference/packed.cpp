/// Float32 layers for inference. See Note [Packed weights].
#include "tensor_engine/api/inference_operators.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/ops/inference/layers.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

Tensor computed(std::string_view name, CheckedLayer call, const Tensor& residual,
                bool may_overwrite, Limit min, Limit max) {
  cpu::Layer& layer = call.layer;
  require_dtype_of(name, "input", layer.input, DType::float32);
  require_dtype_of(name, "weight", layer.weight, DType::float32);
  require_dtype_of(name, "residual", residual, DType::float32);
  const cpu::Bounds bounds = bounds_of(name, min, max);
  const bool overwrites = may_overwrite && call.is_like_result(residual) &&
                          overlap(residual, layer.input) == Overlap::none;
  const Tensor result =
      overwrites ? residual : allocate(call.shape(), call.strides(), DType::float32);
  if (residual.defined() && broadcast_shapes(call.shape(), residual.shape()) != call.shape()) {
    const Tensor sum = add(call.compute_into(result), residual);
    return clamp_(sum, bounds.low, bounds.high);
  }
  layer.bounds = bounds;
  layer.residual = residual;
  if (residual.defined() && !call.is_like_result(residual)) {
    cpu::copy(result, residual);
    layer.residual = result;
  }
  return call.compute_into(result);
}

constexpr std::string_view kConvolution = "convolution";
constexpr std::string_view kLinear = "linear";

void become(const Tensor& self, const Tensor& result) {
  if (!result.is_same(self)) {
    rebind(self, result);
  }
}

const Definitions kDefinitions([] {
  define(
      "_packed_conv(Tensor input, Tensor weight, Tensor? bias, int[] stride, int[] padding, "
      "int[] dilation, int groups, Tensor? residual=None, float? min=None, float? max=None)",
      "`_fused_conv` for float32, with a weight that is packed once. The channels come last.")
      .kernel([](const Tensor& input, const Tensor& weight, const Tensor& bias, const Dims& stride,
                 const Dims& padding, const Dims& dilation, std::int64_t groups,
                 const Tensor& residual, Limit min, Limit max) {
        return computed(kConvolution,
                        {kConvolution, input, weight, bias, stride, padding, dilation, groups},
                        residual, false, min, max);
      })
      .autocast(Precision::single)
      .constant();

  define(
      "_packed_linear(Tensor input, Tensor weight, Tensor? bias, Tensor? residual=None, "
      "float? min=None, float? max=None)",
      "`_fused_linear` for float32, with a weight that is packed once.")
      .kernel([](const Tensor& input, const Tensor& weight, const Tensor& bias,
                 const Tensor& residual, Limit min, Limit max) {
        return computed(kLinear, {kLinear, input, weight, bias}, residual, false, min, max);
      })
      .autocast(Precision::single)
      .constant();

  define(
      "_add_packed_conv_(Tensor self, Tensor source, Tensor weight, Tensor? bias, int[] stride, "
      "int[] padding, int[] dilation, int groups, float? min=None, float? max=None)",
      "Makes the residual `self` the result of `_packed_conv`, in its own memory if that suits.")
      .mutation([](const Tensor& self, const Tensor& input, const Tensor& weight,
                   const Tensor& bias, const Dims& stride, const Dims& padding,
                   const Dims& dilation, std::int64_t groups, Limit min, Limit max) {
        const CheckedLayer call(kConvolution, input, weight, bias, stride, padding, dilation,
                                groups);
        become(self, computed(kConvolution, call, self, true, min, max));
      })
      .constant();

  define(
      "_add_packed_linear_(Tensor self, Tensor source, Tensor weight, Tensor? bias, "
      "float? min=None, float? max=None)",
      "Makes the residual `self` the result of `_packed_linear`, in its own memory if that suits.")
      .mutation([](const Tensor& self, const Tensor& input, const Tensor& weight,
                   const Tensor& bias, Limit min, Limit max) {
        become(self, computed(kLinear, {kLinear, input, weight, bias}, self, true, min, max));
      })
      .constant();
});

}  // namespace
}  // namespace hr::ops
