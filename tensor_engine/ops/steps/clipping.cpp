/// Limits on the size of gradients.
#include <cmath>

#include "tensor_engine/api/sparse_operators.h"
#include "tensor_engine/ops/kit.h"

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
      norms.push_back(norm(elements, Scalar(norm_type), {}, false, dtype));
    }
  }
  if (norms.empty()) {
    return zeros(Dims(), {.dtype = dtype});
  }
  Tensor total = norm(stack(norms), Scalar(norm_type));
  require(!error_if_nonfinite || std::isfinite(total.item().to_double()),
          "the total {}-norm is {}, and error_if_nonfinite is set", norm_type,
          total.item().to_double());
  return total;
}

void shrink(const Tensors& gradients, double max_norm, const Tensor& total) {
  const Tensor factor = max_norm / (total + 1e-6);
  if (factor.item().to_double() >= 1) {
    return;
  }
  for (const Tensor& gradient : gradients) {
    mul_(gradient, factor);
  }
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
