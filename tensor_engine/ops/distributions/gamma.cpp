/// The incomplete gamma functions, and the draws that are made of gamma numbers.
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <limits>
#include <numbers>

#include "tensor_engine/api/distributions_operators.h"
#include "tensor_engine/cpu/distributions/draws.h"
#include "tensor_engine/ops/distributions/slopes.h"
#include "tensor_engine/ops/pointwise/kernel.h"
#include "tensor_engine/ops/random/draws.h"

namespace hr::ops {
namespace {

namespace policies = boost::math::policies;

using Quiet = policies::policy<
    policies::promote_double<false>, policies::domain_error<policies::ignore_error>,
    policies::pole_error<policies::ignore_error>, policies::overflow_error<policies::ignore_error>,
    policies::evaluation_error<policies::ignore_error>,
    policies::rounding_error<policies::ignore_error>>;

/// The share of a gamma distribution of rate 1 that lies below `x`, or else above it.
double gamma_share(double a, double x, bool below) {
  if (std::isnan(a + x) || a < 0 || x < 0 || (a == x && (a == 0 || std::isinf(a)))) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  // Boost overflows on the way to some of these. The last term bounds the logarithm of the share.
  if (a == 0 || x == 0 || std::isinf(a) || std::isinf(x) ||
      (std::abs(x - a) > a / 2 && a - x + a * (std::log(x) - std::log(a)) < -750)) {
    return (x > a) == below ? 1 : 0;
  }
  // Near the mean of a large order Boost turns to a series, and gives up before that converges.
  // This is the start of Temme's expansion (1979).
  if (a > 1e6) {
    const double depth = -boost::math::log1pmx((x - a) / a, Quiet());
    const double eta = std::copysign(std::sqrt(2 * depth), x - a);
    const double side = below ? -1 : 1;
    const double skew = -1.0 / 3 + eta * (1.0 / 12 - eta * 2 / 135);
    return std::erfc(side * eta * std::sqrt(a / 2)) / 2 +
           side * skew * std::exp(-a * depth) / std::sqrt(2 * std::numbers::pi * a);
  }
  return below ? boost::math::gamma_p(a, x, Quiet()) : boost::math::gamma_q(a, x, Quiet());
}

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
  cpu::copy(numbers, concentration);
  cpu::replace_by_log_gamma(numbers, key_from(generator));
  return numbers;
}

Tensor slopes_of_rows(const Tensor& concentration, const Tensor& logits) {
  require(logits.dim() > 0 && logits.shape() == concentration.shape(),
          "Dirichlet logits of shape {} do not fit a concentration of shape {}",
          to_string(logits.shape()), to_string(concentration.shape()));
  Tensor slopes = allocate(logits.shape(), DType::float64);
  const Tensor a = cpu::packed(concentration, DType::float64);
  const Tensor y = cpu::packed(logits, DType::float64);
  const std::int64_t size = std::max<std::int64_t>(logits.size(-1), 1);
  const auto row_of = [&](const Tensor& rows, std::int64_t row) {
    return std::span(rows.data<double>() + row * size, static_cast<std::size_t>(size));
  };
  cpu::parallel_for(slopes.numel() / size, cpu::grain_for(128) / size + 1,
                    [&](std::int64_t begin, std::int64_t end) {
                      for (std::int64_t row = begin; row < end; ++row) {
                        element::dirichlet_slopes(row_of(slopes, row), row_of(a, row),
                                                  row_of(y, row));
                      }
                    });
  return slopes;
}

Tensor multinomial_counts(const Tensor& probs, std::int64_t trials, const Dims& samples,
                          const MaybeGenerator& generator) {
  cpu::require_dtype("Multinomial", probs.dtype(), cpu::kReals);
  require(probs.dim() > 0 && trials >= 0, "Multinomial needs a row of probs and a total_count");
  const Tensor totals = cpu::packed(cumsum(probs, -1, DType::float64), DType::float64);
  const Tensor whole = slice(totals, -1, -1);
  require(all(probs >= 0).item().to_bool() && all(isfinite(whole) & (whole > 0)).item().to_bool(),
          "Multinomial: probs must be finite and not negative, and some in each row positive");
  Dims shape = samples;
  for (const std::int64_t size : probs.shape()) {
    shape.push_back(size);
  }
  const Tensor counts = zeros(shape, {.dtype = DType::float64});
  cpu::fill_multinomial(counts, totals, trials, key_from(generator));
  return cpu::converted(counts, probs.dtype());
}

const Definitions kDefinitions([] {
  constexpr Traits kScalarFunction = kFloating | kSlow;
  const Definition lower = define_map<kFloats, kScalarFunction>(
      "igamma[_](Tensor self, Tensor other)",
      "The regularised lower incomplete gamma function of order `self`.",
      []<class T>(T a, T x) -> T { return static_cast<T>(gamma_share(a, x, true)); });
  add_share_derivatives(lower, 1);

  const Definition upper = define_map<kFloats, kScalarFunction>(
      "igammac[_](Tensor self, Tensor other)", "`1 - igamma(self, other)`, without the loss.",
      []<class T>(T a, T x) -> T { return static_cast<T>(gamma_share(a, x, false)); });
  add_share_derivatives(upper, -1);

  define("_log_gamma_draw(Tensor concentration, Generator? generator=None)",
         "The logarithms, in float64, of gamma numbers of rate 1.")
      .kernel(log_gamma_draws)
      .derivative("concentration: concentration, result",
                  [](const Tensor& grad, const Tensor& concentration, const Tensor& result) {
                    return grad * _log_gamma_slope(to(concentration, DType::float64), result);
                  });

  define_map<cpu::set_of(DType::float64), kSlow>(
      "_log_gamma_slope(Tensor concentration, Tensor draw)", "See Note [Implicit gradients].",
      [](double a, double y) -> double { return element::log_gamma_slope(a, y); })
      .derivative("concentration", no_second_derivative)
      .derivative("draw", no_second_derivative);

  define("_dirichlet_logits(Tensor concentration, Generator? generator=None)",
         "Rows of float64 whose softmax is a Dirichlet draw. The gradient holds only for that.")
      .kernel(log_gamma_draws)
      .derivative("concentration: concentration, result",
                  [](const Tensor& grad, const Tensor& concentration, const Tensor& result) {
                    return grad * _dirichlet_slopes(concentration, result);
                  });

  define("_dirichlet_slopes(Tensor concentration, Tensor logits)", "See Note [Implicit gradients].")
      .kernel(slopes_of_rows)
      .derivative("concentration", no_second_derivative)
      .derivative("logits", no_second_derivative);

  define("_multinomial_counts(Tensor probs, int trials, int[] samples, Generator? generator=None)",
         "How often each index of a row of `probs` comes up in so many trials.")
      .kernel(multinomial_counts)
      .constant();
});

}  // namespace
}  // namespace hr::ops
