#include "tensor_engine/ops/distributions/slopes.h"

#include <algorithm>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>
#include <limits>
#include <optional>

#include "tensor_engine/ops/pointwise/special_functions.h"

namespace hr::ops::element {
namespace {

/// From this concentration on, a draw is its mean to eight digits.
constexpr double kCertain = 1e16;

double softplus(double y) {
  return std::max(y, 0.0) + std::log1p(std::exp(-std::abs(y)));
}

/// `psi(x + step) - psi(x)`, also where `step` is lost beside `x`.
double psi_rise(double x, double step) {
  if (x < 1000) {
    return psi(x + step) - psi(x);
  }
  const double drop = step / (x + step) / x;
  return std::log1p(step / x) + drop * (0.5 + (1 / x + 1 / (x + step)) / 12);
}

/// The sum of t(n) w(n), where t(0) is 1, t(n + 1) is t(n) ratio(n), w(0) is `weight` and w(n + 1)
/// is w(n) + step(n). There is none if the terms are many, or large enough to cost digits.
template <class Ratio, class Step>
std::optional<double> series(double weight, const Ratio& ratio, const Step& step) {
  double sum = 0;
  double term = 1;
  for (int n = 0; n < 300 && term < 1e3; ++n) {
    sum += term * weight;
    term *= ratio(n);
    weight += step(n);
    if (term < 1e-17) {
      return sum;
    }
  }
  return std::nullopt;
}

/// The slope from the tail on the side where the density falls. The log density has the derivatives
/// `incline` and `-curvature` at the draw. At a distance t it is higher by `rise(t)`, and its
/// derivative by the parameter is `score(t)`.
template <class Rise, class Score>
double over_tail(double incline, double curvature, const Rise& rise, const Score& score) {
  const double side = incline > 0 ? -1 : 1;
  const auto weighted = [&](double t) { return std::exp(rise(side * t)) * score(side * t); };
  double width = std::min(1.0, 1 / (std::abs(incline) + std::sqrt(curvature)));
  double sum = 0;
  for (double start = 0; width > 0 && std::isfinite(start + width) && rise(side * start) > -40;) {
    sum += boost::math::quadrature::gauss<double, 15>::integrate(weighted, start, start + width);
    start += width;
    width *= 2;
  }
  return side * sum;
}

/// Of the logit `y`, which is not positive, by `a` or else by `b`.
double lower_beta_slope(double a, double b, double y, bool by_a) {
  if (std::min(a, b) >= kCertain) {
    return by_a ? 1 / a : -1 / b;
  }
  const double x = std::exp(-softplus(-y));
  const double shift = by_a ? psi_rise(a, b) : psi_rise(b, a);
  const auto score = [&](double t) { return shift - softplus(by_a ? -y - t : y + t); };
  const auto sum = series(
      by_a ? score(0) - 1 / a : score(0), [&](int n) { return x * (a + b + n) / (a + 1 + n); },
      [&](int n) { return (by_a ? (1 - b) / (a + 1 + n) : 1) / (a + b + n); });
  if (sum) {
    return -*sum / a;
  }
  const auto rise = [&](double t) {
    const double growth = t < 30 ? std::log1p(x * std::expm1(t)) : softplus(y + t) - softplus(y);
    return a * t - (a + b) * growth;
  };
  return over_tail(a - (a + b) * x, (a + b) * x * (1 - x), rise, score);
}

/// A gradient of zero must not become NaN through an overflow here.
double bounded(double slope) {
  return std::min(slope, std::numeric_limits<double>::max());
}

}  // namespace

double log_gamma_slope(double concentration, double y) {
  const double a = concentration;
  if (std::isnan(a + y) || a >= kCertain) {
    return std::isnan(y) ? y : 1 / a;
  }
  const double x = std::exp(y);
  const auto sum = series(
      y - psi(a + 1), [&](int n) { return x / (a + 1 + n); },
      [&](int n) { return -1 / (a + 1 + n); });
  if (sum) {
    return bounded(-*sum / a);
  }
  return over_tail(
      a - x, x, [&](double t) { return a * t - x * std::expm1(t); },
      [score = y - psi(a)](double t) { return score + t; });
}

void dirichlet_slopes(std::span<double> slopes, std::span<const double> concentrations,
                      std::span<const double> logits) {
  const std::size_t size = slopes.size();
  if (size < 2) {
    std::ranges::fill(slopes, 0);
    return;
  }
  // The largest of each kind stays out of its sum, since it could not be taken out again exactly.
  const auto place_of_largest = [](std::span<const double> row) {
    return static_cast<std::size_t>(std::ranges::max_element(row) - row.begin());
  };
  const std::size_t heaviest = place_of_largest(concentrations);
  const std::size_t top = place_of_largest(logits);
  double lighter = 0;
  double second = -std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < size; ++i) {
    lighter += i == heaviest ? 0 : concentrations[i];
    second = i == top ? second : std::max(second, logits[i]);
  }
  double lower = 0;
  for (std::size_t i = 0; i < size; ++i) {
    lower += i == top ? 0 : std::exp(logits[i] - second);
  }
  const double lead = logits[top] - second - std::log(lower);
  const double rest = std::exp(-lead);
  for (std::size_t i = 0; i < size; ++i) {
    const double a = concentrations[i];
    const double b = i == heaviest ? lighter : concentrations[heaviest] + (lighter - a);
    const double gap = logits[i] - logits[top];
    const double y = i == top ? lead : gap - std::log1p(rest - std::exp(gap));
    const double slope =
        y <= 0 ? lower_beta_slope(a, b, y, true) : -lower_beta_slope(b, a, -y, false);
    slopes[i] = std::isnan(y) ? y : bounded(slope);
  }
}

}  // namespace hr::ops::element
