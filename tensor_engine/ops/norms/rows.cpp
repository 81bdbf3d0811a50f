/// Layer and RMS normalisation.
#include "tensor_engine/cpu/norms/rows.h"

#include <limits>

#include "tensor_engine/api/norms_operators.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cuda/folds/norms.h"
#include "tensor_engine/cuda/maps/copy.h"
#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/ops/norms/standardized.h"

namespace hr::ops {
namespace {

Tensor on_gpu_or_undefined(const Tensor& parameter, DType dtype) {
  return parameter.defined() ? cuda::packed(parameter, dtype) : parameter;
}

ThreeTensors normalized(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        const Dims& row, double eps, bool centered) {
  const DType work = cpu::compute_dtype(input.dtype());
  if (input.numel() == 0) {
    return {allocate(input.shape(), input.dtype()), allocate({0}, work), allocate({0}, work)};
  }
  if (input.device().is_cuda()) {
    const auto [output, mean, scale] =
        cuda::normalize_rows(cuda::packed(input, input.dtype()), on_gpu_or_undefined(weight, work),
                             on_gpu_or_undefined(bias, work), row, eps, centered);
    return {output, mean, scale};
  }
  const cpu::Normalized result =
      cpu::normalize_rows(cpu::packed(input, work), packed_or(weight, 1, row, work),
                          packed_or(bias, 0, row, work), eps, centered);
  return {cpu::converted(result.output, input.dtype()), result.mean, result.scale};
}

ThreeTensors fused_gradients(const Tensor& grad, const Tensor& input, const Tensor& weight,
                             const Tensor& center, const Tensor& scale, const Dims& row,
                             bool centered) {
  const DType work = scale.dtype();
  const cpu::NormGradients found =
      input.device().is_cuda()
          ? cuda::normalize_rows_backward(
                cuda::packed(grad, input.dtype()), cuda::packed(input, input.dtype()),
                on_gpu_or_undefined(weight, work), center, scale, row, centered)
          : cpu::normalize_rows_backward(cpu::packed(grad, work), cpu::packed(input, work),
                                         packed_or(weight, 1, row, work), center, scale, centered);
  return {found.input, found.weight, found.bias};
}

ThreeTensors gradients(const Tensor& grad, const Tensor& input, const Tensor& weight,
                       const Tensor& center, const Tensor& scale, const Dims& row, double eps,
                       bool centered) {
  if (input.numel() == 0) {
    return {grad, {}, {}};
  }
  if (!is_grad_enabled()) {
    return _normalize_rows_backward(grad, input, weight, center, scale, row, centered);
  }
  const Dims rows{-1, element_count(row)};
  const Tensor given = to(grad, scale.dtype());
  const Standardized standard(reshape(to(input, scale.dtype()), rows), {1}, eps, centered);
  const Tensor weighted = reshape(weight.defined() ? given * weight : given, rows);
  return {reshape(standard.gradient(weighted), input.shape()),
          given * reshape(standard.values, input.shape()), given};
}

void check_row(std::string_view name, const Tensor& input, const Dims& row) {
  if (row.empty() || row.size() > input.shape().size() ||
      !std::equal(row.begin(), row.end(), input.shape().end() - row.size())) {
    throw Error(fmt::format("{}: normalized_shape is {}, but must be the last sizes of {}", name,
                            to_string(row), to_string(input.shape())));
  }
}

Tensor layer_normalized(const Tensor& input, const Dims& row, const Tensor& weight,
                        const Tensor& bias, double eps) {
  check_row("layer_norm", input, row);
  check_parameters("layer_norm", input, row, {{"weight", weight}, {"bias", bias}});
  return std::get<0>(_normalize_rows(input, weight, bias, row, eps, true));
}

Tensor rms_normalized(const Tensor& input, const Dims& row, const Tensor& weight,
                      std::optional<double> eps) {
  check_row("rms_norm", input, row);
  cpu::require_dtype("rms_norm", input.dtype(), cpu::kReals);
  const DType work = cpu::compute_dtype(input.dtype());
  const Tensor weights = weight.defined() ? to(weight, work) : weight;
  check_parameters("rms_norm", input, row, {{"weight", weights}});
  const double least = work == DType::float64 ? std::numeric_limits<double>::epsilon()
                                              : std::numeric_limits<float>::epsilon();
  return std::get<0>(_normalize_rows(input, weights, {}, row, eps.value_or(least), false));
}

const Definitions kDefinitions([] {
  define(
      "_normalize_rows(Tensor input, Tensor? weight, Tensor? bias, int[] row, float eps, bool "
      "centered) -> (output, center, scale)",
      "Normalises over the last dimensions, whose sizes are `row`.")
      .kernel(normalized)
      .anywhere()
      .derivative("input, weight, bias: input, weight, center, scale, row, eps, centered",
                  gradients);
  define(
      "_normalize_rows_backward(Tensor grad, Tensor input, Tensor? weight, Tensor center, Tensor "
      "scale, int[] row, bool centered) -> (to_input, to_weight, to_bias)",
      "The gradients of `_normalize_rows`, in the dtype of its arithmetic.")
      .kernel(fused_gradients)
      .anywhere();

  define(
      "nn.layer_norm(Tensor input, int[] normalized_shape, Tensor? weight=None, Tensor? bias=None, "
      "float eps=1e-05)",
      "Normalises over the last dimensions, whose sizes are `normalized_shape`.")
      .composite(layer_normalized)
      .autocast(dispatch::kSingleOnGpu);
  define("nn.rms_norm(Tensor input, int[] normalized_shape, Tensor? weight=None, float? eps=None)",
         "Divides by the root of the mean square over the last dimensions.")
      .composite(rms_normalized);
});

}  // namespace
}  // namespace hr::ops
