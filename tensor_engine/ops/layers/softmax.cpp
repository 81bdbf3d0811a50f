/// Softmax as a layer, its gradient, and the existing operators that nn.functional also names.
#include "tensor_engine/cpu/layers/softmax.h"

#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cuda/folds/softmax.h"
#include "tensor_engine/cuda/maps/copy.h"
#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;

Tensor softmax_gradient(const Tensor& grad, const Tensor& output, Int dim, bool logarithm) {
  if (working_device().is_cuda()) {
    return cuda::softmax_backward(cuda::packed(expand_as(grad, output), output.dtype()),
                                  cuda::packed(output, output.dtype()), wrap_dim(dim, output.dim()),
                                  logarithm);
  }
  const DType work = cpu::compute_dtype(output.dtype());
  const Tensor g = cpu::packed(grad, work);
  const Tensor y = cpu::packed(output, work);
  if (wrap_dim(dim, y.dim()) >= y.dim() - 1) {
    return cpu::converted(cpu::softmax_rows_backward(g, y, logarithm), output.dtype());
  }
  return cpu::converted(
      logarithm ? g - mul_(exp(y), sum(g, dim, true)) : mul_(g - sum(g * y, dim, true), y),
      output.dtype());
}

/// Without one it is that of the channels, where one or three dimensions count as unbatched.
Int dim_or_channels(const Tensor& input, std::optional<Int> dim) {
  return dim.value_or(input.dim() < 2 || input.dim() == 3 ? 0 : 1);
}

Tensor gumbel_sample(const Tensor& logits, double tau, bool hard, Int dim) {
  cpu::require_dtype("gumbel_softmax", logits.dtype(), cpu::kReals);
  const Tensor noise = exponential_(empty(logits.shape(), {.dtype = logits.dtype()}));
  Tensor soft = softmax((logits - log_(noise)) / tau, dim);
  if (!hard) {
    return soft;
  }
  // The values are those of the choice, and the gradient is that of the softmax.
  return scatter_(zeros_like(soft), dim, argmax(soft, dim, true), 1) + (soft - detach(soft));
}

const Definitions kDefinitions([] {
  define("_softmax_backward(Tensor grad, Tensor output, int dim, bool logarithm)",
         "The gradient of the input of a softmax, or of its logarithm.")
      .kernel(softmax_gradient)
      .anywhere()
      .derivative("grad: output, dim, logarithm",
                  [](const Tensor& outer, const Tensor& y, Int dim, bool logarithm) {
                    return logarithm ? outer - sum(outer * exp(y), dim, true)
                                     : _softmax_backward(outer, y, dim, false);
                  })
      .derivative(
          "output: grad, output, dim, logarithm",
          [](const Tensor& outer, const Tensor& grad, const Tensor& y, Int dim, bool logarithm) {
            return logarithm ? -outer * exp(y) * sum(grad, dim, true)
                             : outer * (grad - sum(grad * y, dim, true)) -
                                   grad * sum(outer * y, dim, true);
          });

  define("nn.softmax(Tensor input, int? dim=None, *, DType? dtype=None)",
         "The exponentials, scaled to sum to one along `dim`.")
      .composite([](const Tensor& input, std::optional<Int> dim, std::optional<DType> dtype) {
        return softmax(input, dim_or_channels(input, dim), dtype);
      })
      .names(names::same);
  define("nn.softmin(Tensor input, int? dim=None, *, DType? dtype=None)", "`softmax(-input)`.")
      .composite([](const Tensor& input, std::optional<Int> dim, std::optional<DType> dtype) {
        return softmax(-input, dim_or_channels(input, dim), dtype);
      })
      .names(names::same)
      .autocast(dispatch::kSingleOnGpu);
  define("nn.log_softmax(Tensor input, int? dim=None, *, DType? dtype=None)",
         "The logarithm of `softmax`, without its underflow.")
      .composite([](const Tensor& input, std::optional<Int> dim, std::optional<DType> dtype) {
        return log_softmax(input, dim_or_channels(input, dim), dtype);
      })
      .names(names::same);
  define("nn.gumbel_softmax(Tensor logits, float tau=1.0, bool hard=False, *, int dim=-1)",
         "A differentiable draw of a class, which is one-hot if it is `hard`.")
      .composite(gumbel_sample);

  define("nn.one_hot(Tensor tensor, int num_classes=-1)",
         "A new last dimension, with a 1 at each class and 0 elsewhere.")
      .composite([](const Tensor& tensor, Int classes) { return one_hot(tensor, classes); });
  define("nn.pad(Tensor input, int[] pad, str mode='constant', float? value=None)",
         "With borders around the last dimensions, the last one first.")
      .composite([](const Tensor& input, const Dims& sizes, const std::string& mode,
                    std::optional<double> value) { return pad(input, sizes, mode, value); });
});

}  // namespace
}  // namespace hr::ops
