/// The incomplete gamma functions, and the draws that are made of gamma numbers.
#include <boost/math/special_functions/gamma.hpp>

#include "tensor_engine/api/distributions_operators.h"
#include "tensor_engine/cuda/maps/each.h"
#include "tensor_engine/elements/incomplete_gamma.h"
#include "tensor_engine/elements/slopes.h"
#include "tensor_engine/ops/pointwise/kernel.h"
#include "tensor_engine/ops/random/draws.h"

namespace hr::element {
namespace {

namespace policies = boost::math::policies;

using Quiet = policies::policy<
    policies::promote_double<false>, policies::domain_error<policies::ignore_error>,
    policies::pole_error<policies::ignore_error>, policies::overflow_error<policies::ignore_error>,
    policies::evaluation_error<policies::ignore_error>,
    policies::rounding_error<policies::ignore_error>>;

}  // namespace

double log_one_plus_less(double u) {
  return boost::math::log1pmx(u, Quiet());
}

double moderate_gamma_share(double a, double x, bool below) {
  return below ? boost::math::gamma_p(a, x, Quiet()) : boost::math::gamma_q(a, x, Quiet());
}

}  // namespace hr::element

namespace hr::ops {
namespace {

void add_share_derivatives(Definition definition, double sign) {
  definition
      .derivative("self: self, other",
                  [sign](const Tensor& grad, const Tensor& self, const Tensor& other) {
                    const Tensor a = to(self, DType::float64);
                    const Tensor x = to(other, DType::float64);
                    const Tensor y = log(x);
                    const Tensor density = exp(a * y - x - lgamma(a));
                    const Tensor change = density * _log_gamma_slope(a, y);
                    return grad * -sign * where((density == 0) | isinf(x), 0, change);
                  })
      .derivative("other: self, other",
                  [sign](const Tensor& grad, const Tensor& self, const Tensor& other) {
                    const Tensor a = to(self, DType::float64);
                    const Tensor x = to(other, DType::float64);
                    return grad * sign * exp(xlogy(a - 1, x) - x - lgamma(a));
                  });
}

Tensor no_second_derivative(const Tensor& /*grad*/) {
  throw Error("gamma, beta and Dirichlet quantiles have no second derivative by a concentration");
}

Tensor log_gamma_draws(const Tensor& concentration, const MaybeGenerator& generator) {
  cpu::require_dtype("a gamma draw", concentration.dtype(), cpu::kReals);
  Tensor numbers = allocate(concentration.shape(), DType::float64);
  device::copy(numbers, concentration);
  sampler().replace_by_log_gamma(numbers, key_from(generator));
  return numbers;
}

Tensor slopes_of_rows(const Tensor& concentration, const Tensor& logits) {
  require(logits.dim() > 0 && logits.shape() == concentration.shape(),
          "Dirichlet logits of shape {} do not fit a concentration of shape {}",
          to_string(logits.shape()), to_string(concentration.shape()));
  Tensor slopes = allocate(logits.shape(), DType::float64);
  const Tensor a = device::packed(concentration, DType::float64);
  const Tensor y = device::packed(logits, DType::float64);
  const std::int64_t size = std::max<std::int64_t>(logits.size(-1), 1);
  const element::DirichletSlopes of_row{slopes.data<double>(), a.data<double>(), y.data<double>(),
                                        size};
  if (!slopes.device().is_cpu()) {
    cuda::for_each("tensor_engine/elements/slopes.h", slopes.numel() / size, of_row);
    return slopes;
  }
  cpu::parallel_for(slopes.numel() / size, cpu::grain_for(128) / size + 1,
                    [&](std::int64_t begin, std::int64_t end) {
                      for (std::int64_t row = begin; row < end; ++row) {
                        of_row(row);
                      }
                    });
  return slopes;
}

Tensor multinomial_counts(const Tensor& probs, std::int64_t trials, const Dims& samples,
                          const MaybeGenerator& generator) {
  cpu::require_dtype("Multinomial", probs.dtype(), cpu::kReals);
  require(probs.dim() > 0 && trials >= 0, "Multinomial needs a row of probs and a total_count");
  const Tensor totals = device::packed(cumsum(probs, -1, DType::float64), DType::float64);
  const Tensor whole = slice(totals, -1, -1);
  require(all(probs >= 0).item().to_bool() && all(isfinite(whole) & (whole > 0)).item().to_bool(),
          "Multinomial: probs must be finite and not negative, and some in each row positive");
  Dims shape = samples;
  for (const std::int64_t size : probs.shape()) {
    shape.push_back(size);
  }
  const Tensor counts = zeros(shape, {.dtype = DType::float64});
  sampler().fill_multinomial(counts, totals, trials, key_from(generator));
  return device::converted(counts, probs.dtype());
}

const Definitions kDefinitions([] {
  constexpr Traits kScalarFunction = kFloating | kSlow;
  const Definition lower = define_map<kFloats, kScalarFunction>(
      "igamma[_](Tensor self, Tensor other)",
      "The regularised lower incomplete gamma function of order `self`.", element::LowerGamma());
  add_share_derivatives(lower, 1);

  const Definition upper = define_map<kFloats, kScalarFunction>(
      "igammac[_](Tensor self, Tensor other)", "`1 - igamma(self, other)`, without the loss.",
      element::UpperGamma());
  add_share_derivatives(upper, -1);

  define("_log_gamma_draw(Tensor concentration, Generator? generator=None)",
         "The logarithms, in float64, of gamma numbers of rate 1.")
      .kernel(log_gamma_draws)
      .anywhere()
      .derivative("concentration: concentration, result",
                  [](const Tensor& grad, const Tensor& concentration, const Tensor& result) {
                    return grad * _log_gamma_slope(to(concentration, DType::float64), result);
                  });

  define_map<cpu::set_of(DType::float64), kSlow>(
      "_log_gamma_slope(Tensor concentration, Tensor draw)", "See Note [Implicit gradients].",
      element::LogGammaSlope())
      .derivative("concentration", no_second_derivative)
      .derivative("draw", no_second_derivative);

  define("_dirichlet_logits(Tensor concentration, Generator? generator=None)",
         "Rows of float64 whose softmax is a Dirichlet draw. The gradient holds only for that.")
      .kernel(log_gamma_draws)
      .anywhere()
      .derivative("concentration: concentration, result",
                  [](const Tensor& grad, const Tensor& concentration, const Tensor& result) {
                    return grad * _dirichlet_slopes(concentration, result);
                  });

  define("_dirichlet_slopes(Tensor concentration, Tensor logits)", "See Note [Implicit gradients].")
      .kernel(slopes_of_rows)
      .anywhere()
      .derivative("concentration", no_second_derivative)
      .derivative("logits", no_second_derivative);

  define("_multinomial_counts(Tensor probs, int trials, int[] samples, Generator? generator=None)",
         "How often each index of a row of `probs` comes up in so many trials.")
      .kernel(multinomial_counts)
      .anywhere()
      .constant();
});

}  // namespace
}  // namespace hr::ops
