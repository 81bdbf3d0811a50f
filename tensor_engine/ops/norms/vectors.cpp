/// Scaling by the length of vectors, and the distances and angles between them.
#include <stdexcept>

#include "tensor_engine/api/norms_operators.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;

Tensor locally_normalized(const Tensor& input, Int size, double alpha, double beta, double k) {
  if (input.dim() < 3) {
    throw std::invalid_argument(fmt::format(
        "local_response_norm needs an input of 3 or more dimensions, not {}", input.dim()));
  }
  if (input.numel() == 0) {
    return input;
  }
  require(size > 0, "local_response_norm: size must be positive, not {}", size);
  cpu::require_dtype("local_response_norm", input.dtype(), cpu::kReals);
  const Int channels = input.size(1);
  const Int before = std::min(size / 2, channels - 1);
  const Int after = std::min((size - 1) / 2, channels - 1);
  const Tensor x = to(input, cpu::compute_dtype(input.dtype()));
  const Tensor squares = constant_pad_nd(flatten(square(x), 2), {0, 0, before, after});
  const Tensor sums = reshape(sum(unfold(squares, 1, before + after + 1, 1), -1), input.shape());
  return to(x / pow(sums * (alpha / static_cast<double>(size)) + k, beta), input.dtype());
}

Tensor cosine(const Tensor& x1, const Tensor& x2, Int dim, double eps) {
  const DType dtype = result_type({&x1, &x2});
  cpu::require_dtype("cosine_similarity", dtype, cpu::kReals);
  require(eps >= 0, "cosine_similarity: eps must not be negative, but is {}", eps);
  const Dims shape = broadcast_shapes(x1.shape(), x2.shape());
  const auto unit = [&](const Tensor& given) {
    const Tensor x = expand(to(given, cpu::compute_dtype(dtype)), shape);
    const Tensor length = norm(x, Scalar(2), dim, true);
    // The gradient does not see the floor.
    return x / (clamp_min(detach(length), eps) + (length - detach(length)));
  };
  return to(sum(unit(x1) * unit(x2), dim), dtype);
}

const Definitions kDefinitions([] {
  define("nn.normalize(Tensor input, float p=2.0, int[] dim=1, float eps=1e-12)",
         "Divides by the p-norm along `dim`, or by `eps` if that is more.")
      .composite([](const Tensor& input, double p, const Dims& dim, double eps) {
        return input / clamp_min(norm(input, Scalar(p), dim, true), eps);
      })
      .autocast(dispatch::kSingleOnGpu);
  define(
      "nn.local_response_norm(Tensor input, int size, float alpha=0.0001, float beta=0.75, float "
      "k=1.0)",
      "Divides by a power of the mean square of `size` neighbouring channels.")
      .composite(locally_normalized);
  define("nn.cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08)",
         "The cosine of the angle between vectors along `dim`.")
      .composite(cosine)
      .autocast(dispatch::kSingleOnGpu);
  define(
      "nn.pairwise_distance(Tensor x1, Tensor x2, float p=2.0, float eps=1e-06, bool "
      "keepdim=False)",
      "The p-norm of `x1 - x2 + eps` along the last dimension.")
      .composite([](const Tensor& x1, const Tensor& x2, double p, double eps, bool keepdim) {
        return norm(x1 - x2 + eps, Scalar(p), -1, keepdim);
      });
});

}  // namespace
}  // namespace hr::ops
