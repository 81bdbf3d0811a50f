/// Limits on the size of gradients.
#include <cmath>

#include "tensor_engine/api/sparse_operators.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/steps/update.h"

namespace hr::ops {
namespace {

Tensors gradients_of(const Tensors& params) {
  Tensors gradients;
  for (const Tensor& parameter : params) {
    if (Tensor gradient = parameter.grad(); gradient.defined()) {
      gradients.push_back(std::move(gradient));
    }
  }
  return gradients;
}

Tensor total_norm(const Tensors& tensors, double norm_type, bool error_if_nonfinite,
                  std::optional<DType> dtype) {
  Tensors norms;
  for (const Tensor& tensor : tensors) {
    const Tensor elements = tensor.is_sparse() ? values(coalesce(tensor)) : tensor;
    if (elements.numel() > 0) {
      const Tensor own = norm(elements, Scalar(norm_type), {}, false, dtype);
      norms.push_back(own.device() == working_device() ? own : to(own, working_device()));
    }
  }
  if (norms.empty()) {
    return zeros(Dims(), {.dtype = dtype});
  }
  Tensor total = norm(stack(norms), Scalar(norm_type));
  if (error_if_nonfinite) {
    const double value = total.item().to_double();
    require(std::isfinite(value), "the total {}-norm is {}, and error_if_nonfinite is set",
            norm_type, value);
  }
  return total;
}

void shrink(const Tensors& gradients, double max_norm, const Tensor& total) {
  const Tensor factor = max_norm / (total + 1e-6);
  // A GPU is not waited for, only to learn that there is nothing to do.
  if (!factor.device().is_cpu() || !(factor.item().to_double() >= 1)) {
    scale_all(gradients, clamp_max(factor, 1));
  }
}

Tensors unscale(const Tensors& grads, const Tensor& found_inf, const Tensor& inverse_scale) {
  require(found_inf.dim() == 0 && found_inf.dtype() == DType::float32 &&
              !found_inf.storage()->read_only() && found_inf.device() == working_device(),
          "_unscale: found_inf must be a writable float32 of no dimensions beside the gradients");
  require(inverse_scale.dim() == 0 && is_floating(inverse_scale.dtype()),
          "_unscale: inverse_scale must be a float of no dimensions");
  for (const Tensor& grad : grads) {
    require(!is_integral(grad.dtype()) && !grad.is_sparse() && grad.device() == found_inf.device(),
            "_unscale: the gradients must be dense floats on {}", to_string(found_inf.device()));
  }
  scale_all(grads, inverse_scale, found_inf);
  found_inf.storage()->bump_version();
  return {};
}

// These are composites, which the call path runs with no gradients since they are constant.
const Definitions kDefinitions([] {
  define(
      "_total_norm(Tensor[] tensors, float norm_type, bool error_if_nonfinite, "
      "DType? dtype=None)",
      "The norm of all the tensors' elements together.")
      .composite(total_norm)
      .constant();

  define(
      "_clip_grad_norm(Tensor[] params, float max_norm, float norm_type, bool error_if_nonfinite)",
      "Scales the parameters' gradients down to a norm, and returns the norm that they had.")
      .composite([](const Tensors& params, double max_norm, double norm_type, bool error) {
        const Tensors gradients = gradients_of(params);
        Tensor total = total_norm(gradients, norm_type, error, std::nullopt);
        shrink(gradients, max_norm, total);
        return total;
      })
      .constant();

  define("_clip_grads_with_norm(Tensor[] params, float max_norm, Tensor total_norm) -> Tensor[]",
         "The same for a norm that is known. It returns no tensors.")
      .composite([](const Tensors& params, double max_norm, const Tensor& total) {
        shrink(gradients_of(params), max_norm, total);
        return Tensors();
      })
      .constant();

  define("_unscale(Tensor[] grads, Tensor found_inf, Tensor inverse_scale) -> Tensor[]",
         "Scales gradients, and sets `found_inf` if one was not finite. It returns no tensors.")
      .composite(unscale)
      .constant();

  define("_clip_grad_value(Tensor[] params, float clip_value) -> Tensor[]",
         "Clamps the elements of the parameters' gradients. It returns no tensors.")
      .composite([](const Tensors& params, double limit) {
        const Tensors gradients = gradients_of(params);
        require(std::ranges::none_of(gradients, &Tensor::is_sparse),
                "clip_grad_value_ does not take sparse gradients. Use clip_grad_norm_.");
        for (const Tensor& gradient : gradients) {
          clamp_(gradient, -limit, limit);
        }
        return Tensors();
      })
      .constant();
});

}  // namespace
}  // namespace hr::ops
