/// Sums of exponentials, shifted by the largest element so that they cannot overflow.
#include "tensor_engine/cuda/folds/softmax.h"
#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/ops/reductions/reduced.h"

namespace hr::ops {
namespace {

Tensor normalized(const Tensor& self, std::int64_t dim, std::optional<DType> dtype,
                  bool logarithm) {
  const DType result = dtype.value_or(self.dtype());
  cpu::require_dtype(logarithm ? "log_softmax" : "softmax", result, cpu::kReals);
  dim = wrap_dim(dim, self.dim());
  if (self.device().is_cuda()) {
    return cuda::softmax(cuda::packed(self, result), dim, logarithm);
  }
  const Tensor input = cpu::packed(cpu::converted(self, result), cpu::compute_dtype(result));
  if (dim >= self.dim() - 1 || self.numel() == 0) {
    return cpu::converted(cpu::softmax_rows(input, logarithm), result);
  }
  const Tensor shifted = input - amax(input, dim, true);
  if (logarithm) {
    sub_(shifted, log_(sum(exp(shifted), dim, true)));
  } else {
    exp_(shifted);
    div_(shifted, sum(shifted, dim, true));
  }
  return cpu::converted(shifted, result);
}

Tensor log_sum_exp(const Tensor& self, const Dims& dim, bool keepdim) {
  const DType result = is_integral(self.dtype()) ? get_default_dtype() : self.dtype();
  const cpu::DimSet dims = reduced_dims("logsumexp", self.shape(), dim);
  const Tensor input = device::converted(self, cpu::compute_dtype(result));
  if (self.numel() == 0) {
    return device::converted(log_(sum(input, dim, keepdim)), result);
  }
  const Tensor shift = amax(real(input), dim, true);
  masked_fill_(shift, isinf(shift), 0);
  const Tensor logs = add_(log_(sum(exp_(input - shift), dim, true)), shift);
  return device::converted(reshape(logs, cpu::folded_shape(self.shape(), dims, keepdim)), result);
}

const Definitions kDefinitions([] {
  define("softmax(Tensor self, int dim, DType? dtype=None)",
         "The exponentials, scaled to sum to one along `dim`.")
      .kernel([](const Tensor& self, std::int64_t dim, std::optional<DType> dtype) {
        return normalized(self, dim, dtype, false);
      })
      .anywhere()
      .derivative("self: result, dim",
                  [](const Tensor& grad, const Tensor& result, std::int64_t dim) {
                    return _softmax_backward(grad, result, dim, false);
                  })
      .names(names::same)
      .autocast(dispatch::kSingleOnGpu);

  define("log_softmax(Tensor self, int dim, DType? dtype=None)",
         "The logarithm of `softmax`, without its underflow.")
      .kernel([](const Tensor& self, std::int64_t dim, std::optional<DType> dtype) {
        return normalized(self, dim, dtype, true);
      })
      .anywhere()
      .derivative("self: result, dim",
                  [](const Tensor& grad, const Tensor& result, std::int64_t dim) {
                    return _softmax_backward(grad, result, dim, true);
                  })
      .names(names::same)
      .autocast(dispatch::kSingleOnGpu);

  define("logsumexp(Tensor self, int[] dim, bool keepdim=False)",
         "The logarithm of the sum of exponentials, without overflow.")
      .kernel(log_sum_exp)
      .anywhere()
      .derivative(
          "self: self, result, dim",
          [](const Tensor& grad, const Tensor& self, const Tensor& result, const Dims& dim) {
            const Tensor share = exp(self - restored(result, self.shape(), dim));
            return restored(grad, self.shape(), dim) * conj(share);
          })
      .names(names::reduce)
      .autocast(dispatch::kSingleOnGpu);
});

}  // namespace
}  // namespace hr::ops
