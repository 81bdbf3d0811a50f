/// How a draw moves with its distribution's parameter while its quantile stays the same.
///
/// Note [Implicit gradients]
/// If y has the distribution function F and the density f, then dy/da is -(dF/da) / f. Here y is
/// the logarithm of a gamma number or the logit of a beta number: neither underflows, and both
/// have a concave log density. F is f times a series, which is differentiated term by term.
/// Where that is long or would cancel, dF/da is the integral of df/da over the nearer tail.
#pragma once

#include "tensor_engine/elements/special_functions.h"

namespace hr::element {

/// From this concentration on, a draw is its mean to eight digits.
inline constexpr double kCertain = 1e16;

inline double softplus(double y) {
  return std::max(y, 0.0) + std::log1p(std::exp(-std::abs(y)));
}

/// `psi(x + step) - psi(x)`, also where `step` is lost beside `x`.
inline double psi_rise(double x, double step) {
  if (x < 1000) {
    return psi(x + step) - psi(x);
  }
  const double drop = step / (x + step) / x;
  return std::log1p(step / x) + drop * (0.5 + (1 / x + 1 / (x + step)) / 12);
}

struct Series {
  bool converged;
  double sum;
};

/// The sum of t(n) w(n), where t(0) is 1, t(n + 1) is t(n) ratio(n), w(0) is `weight` and w(n + 1)
/// is w(n) + step(n). It fails if the terms are many, or large enough to cost digits.
template <class Ratio, class Step>
Series series(double weight, const Ratio& ratio, const Step& step) {
  double sum = 0;
  double term = 1;
  for (int n = 0; n < 300 && term < 1e3; ++n) {
    sum += term * weight;
    term *= ratio(n);
    weight += step(n);
    if (term < 1e-17) {
      return {true, sum};
    }
  }
  return {false, 0};
}

/// By Gauss and Legendre's rule of 15 points.
template <class F>
double integral(const F& f, double from, double to) {
  constexpr std::array<double, 7> kPoints{
      0.20119409399743451, 0.3941513470775634, 0.5709721726085388, 0.7244177313601701,
      0.8482065834104272,  0.937273392400706,  0.9879925180204854};
  constexpr std::array<double, 7> kWeights{
      0.19843148532711158, 0.1861610000155622,  0.16626920581699392, 0.13957067792615432,
      0.10715922046717194, 0.07036604748810812, 0.03075324199611727};
  const double middle = (from + to) / 2;
  const double reach = (to - from) / 2;
  double sum = f(middle) * 0.2025782419255613;
  for (std::size_t i = 0; i < kPoints.size(); ++i) {
    sum += (f(middle + reach * kPoints[i]) + f(middle - reach * kPoints[i])) * kWeights[i];
  }
  return sum * reach;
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
    sum += integral(weighted, start, start + width);
    start += width;
    width *= 2;
  }
  return side * sum;
}

/// Of the logit `y`, which is not positive, by `a` or else by `b`.
inline double lower_beta_slope(double a, double b, double y, bool by_a) {
  if (std::min(a, b) >= kCertain) {
    return by_a ? 1 / a : -1 / b;
  }
  const double x = std::exp(-softplus(-y));
  const double shift = by_a ? psi_rise(a, b) : psi_rise(b, a);
  const auto score = [&](double t) { return shift - softplus(by_a ? -y - t : y + t); };
  const auto [converged, sum] = series(
      by_a ? score(0) - 1 / a : score(0), [&](int n) { return x * (a + b + n) / (a + 1 + n); },
      [&](int n) { return (by_a ? (1 - b) / (a + 1 + n) : 1) / (a + b + n); });
  if (converged) {
    return -sum / a;
  }
  const auto rise = [&](double t) {
    const double growth = t < 30 ? std::log1p(x * std::expm1(t)) : softplus(y + t) - softplus(y);
    return a * t - (a + b) * growth;
  };
  return over_tail(a - (a + b) * x, (a + b) * x * (1 - x), rise, score);
}

/// A gradient of zero must not become NaN through an overflow here.
inline double bounded(double slope) {
  return std::min(slope, std::numeric_limits<double>::max());
}

inline double log_gamma_slope(double concentration, double y) {
  const double a = concentration;
  if (std::isnan(a + y) || a >= kCertain) {
    return std::isnan(y) ? y : 1 / a;
  }
  const double x = std::exp(y);
  const auto [converged, sum] = series(
      y - psi(a + 1), [&](int n) { return x / (a + 1 + n); },
      [&](int n) { return -1 / (a + 1 + n); });
  if (converged) {
    return bounded(-sum / a);
  }
  return over_tail(
      a - x, x, [&](double t) { return a * t - x * std::expm1(t); },
      [score = y - psi(a)](double t) { return score + t; });
}

struct LogGammaSlope {
  double operator()(double concentration, double y) const {
    return log_gamma_slope(concentration, y);
  }
};

/// For each share of a Dirichlet draw, which is the softmax of `logits`, the slope of its logit as
/// a beta number against all the others. As the slopes of `logits`, they give the gradient of
/// Jankowiak and Obermeyer (2018).
inline void dirichlet_slopes(double* slopes, const double* concentrations, const double* logits,
                             std::int64_t size) {
  if (size == 1) {
    slopes[0] = 0;
    return;
  }
  // The largest of each kind stays out of its sum, since it could not be taken out again exactly.
  const auto place_of_largest = [&](const double* row) {
    std::int64_t place = 0;
    for (std::int64_t i = 1; i < size; ++i) {
      place = row[place] < row[i] ? i : place;
    }
    return place;
  };
  const std::int64_t heaviest = place_of_largest(concentrations);
  const std::int64_t top = place_of_largest(logits);
  double lighter = 0;
  double second = -std::numeric_limits<double>::infinity();
  for (std::int64_t i = 0; i < size; ++i) {
    lighter += i == heaviest ? 0 : concentrations[i];
    second = i == top ? second : std::max(second, logits[i]);
  }
  double lower = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    lower += i == top ? 0 : std::exp(logits[i] - second);
  }
  const double lead = logits[top] - second - std::log(lower);
  const double rest = std::exp(-lead);
  for (std::int64_t i = 0; i < size; ++i) {
    const double a = concentrations[i];
    const double b = i == heaviest ? lighter : concentrations[heaviest] + (lighter - a);
    const double gap = logits[i] - logits[top];
    const double y = i == top ? lead : gap - std::log1p(rest - std::exp(gap));
    const double slope =
        y <= 0 ? lower_beta_slope(a, b, y, true) : -lower_beta_slope(b, a, -y, false);
    slopes[i] = std::isnan(y) ? y : bounded(slope);
  }
}

struct DirichletSlopes {
  void operator()(std::int64_t row) const {
    dirichlet_slopes(slopes + row * size, concentrations + row * size, logits + row * size, size);
  }

  double* slopes;
  const double* concentrations;
  const double* logits;
  std::int64_t size;
};

}  // namespace hr::element
