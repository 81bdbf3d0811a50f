/// Special functions of one element that <cmath> lacks. None sets a global or runs long.
#pragma once

#include "tensor_engine/elements/types.h"

namespace hr::element {

inline constexpr double kNegligible = 1e-17;

/// B(2), B(4) and so on.
constexpr std::array<double, 10> bernoulli_numbers() {
  return {1.0 / 6,       -1.0 / 30, 1.0 / 42,      -1.0 / 30,     5.0 / 66,
          -691.0 / 2730, 7.0 / 6,   -3617.0 / 510, 43867.0 / 798, -174611.0 / 330};
}

/// The x at which erf is `y` and erfc is `tail`. The caller knows the smaller of the two exactly.
inline double solve_erf(double y, double tail) {
  if (!(tail > 0)) {
    return tail == 0 ? kInfinity<double> : kNaN<double>;
  }
  double x = y / (2 * std::numbers::inv_sqrtpi) * (1 + std::numbers::pi / 12 * y * y);
  if (y > 0.25) {
    // Abramowitz and Stegun 26.2.23, good to 4.5e-4.
    const double t = std::sqrt(2 * (std::numbers::ln2 - std::log(tail)));
    x = (t - (2.515517 + t * (0.802853 + t * 0.010328)) /
                 (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)))) /
        std::numbers::sqrt2;
  }
  // Each of Halley's steps triples the digits. The slope is split, since it may underflow.
  for (int step = 0; step < 2; ++step) {
    const double root = std::exp(x * x / 2);
    const double miss = y < 0.5 ? std::erf(x) - y : tail - std::erfc(x);
    const double newton = miss * root * root / (2 * std::numbers::inv_sqrtpi);
    x -= newton / (1 + x * newton);
  }
  return x;
}

/// For q > 0: the first terms, and Euler and Maclaurin's formula for the rest.
inline double zeta_series(double s, double q) {
  double sum = 0;
  for (int k = 0; k < 10; ++k) {
    sum += std::pow(q + k, -s);
  }
  const double start = q + 10;
  const double first = std::pow(start, -s);
  sum += std::pow(start, 1 - s) / (s - 1) + first / 2;
  double factor = first * s / start / 2;
  double n = 2;
  for (const double bernoulli : bernoulli_numbers()) {
    if (first == 0) {
      break;
    }
    sum += bernoulli * factor;
    factor *= (s + n - 1) * (s + n) / (start * start * (n + 1) * (n + 2));
    n += 2;
  }
  return sum;
}

/// `exp(x²) erfc(x)`.
inline double scaled_erfc(double x) {
  if (!(x > 12)) {
    return std::exp(x * x) * std::erfc(x);
  }
  double sum = 1;
  double term = 1;
  for (int k = 1; std::abs(term) > kNegligible; k += 2) {
    term *= -k / (2 * x * x);
    sum += term;
  }
  return sum * std::numbers::inv_sqrtpi / x;
}

inline double inverse_erf(double y) {
  return std::copysign(solve_erf(std::abs(y), 1 - std::abs(y)), y);
}

inline double log_normal_distribution(double x) {
  const double t = x / std::numbers::sqrt2;
  return x < -1 ? std::log(scaled_erfc(-t) / 2) - t * t : std::log1p(-std::erfc(t) / 2);
}

inline double normal_quantile(double p) {
  return std::numbers::sqrt2 *
         (p < 0.5 ? -solve_erf(1 - 2 * p, 2 * p) : solve_erf(2 * p - 1, 2 * (1 - p)));
}

inline double log_gamma(double x) {
#ifdef __CUDACC_RTC__
  return std::lgamma(x);
#else
  int sign = 0;
  return ::lgamma_r(x, &sign);
#endif
}

/// The digamma function.
inline double psi(double x) {
  if (x == 0) {
    return std::copysign(kInfinity<double>, -x);
  }
  double sum = 0;
  if (x < 0) {
    if (x == std::floor(x)) {
      return kNaN<double>;
    }
    sum = -std::numbers::pi / std::tan(std::numbers::pi * (x - std::round(x)));
    x = 1 - x;
  }
  // The reciprocals are summed as one fraction, which takes one division.
  double numerator = 0;
  double denominator = 1;
  while (x < 10) {
    numerator = numerator * x + denominator;
    denominator *= x;
    x += 1;
  }
  sum -= numerator / denominator;
  const double inverse_square = 1 / (x * x);
  constexpr std::array<double, 10> kBernoulli = bernoulli_numbers();
  double series = 0;
  for (int k = 7; k > 0; --k) {
    series = (series + kBernoulli[k - 1] / (2 * k)) * inverse_square;
  }
  return sum + std::log(x) - 0.5 / x - series;
}

inline double hurwitz_zeta(double s, double q) {
  if (s <= 1) {
    return s == 1 ? kInfinity<double> : kNaN<double>;
  }
  if (!(q <= 0)) {
    return zeta_series(s, q);
  }
  if (q == std::floor(q)) {
    return kInfinity<double>;
  }
  if (s != std::floor(s)) {
    return kNaN<double>;
  }
  // The terms left of zero are a difference of two more series, however many they are.
  const double left = zeta_series(s, std::ceil(q) - q) - zeta_series(s, 1 - q);
  return zeta_series(s, q - std::floor(q)) + (std::fmod(s, 2) == 0 ? left : -left);
}

/// For a whole `order`.
inline double psi_derivative(double order, double x) {
  if (order == 0) {
    return psi(x);
  }
  return (std::fmod(order, 2) == 1 ? 1 : -1) * std::tgamma(order + 1) * hurwitz_zeta(order + 1, x);
}

/// `exp(-|x|) I(x)`, for the modified Bessel function I of `order` 0 or 1.
inline double scaled_bessel(int order, double x) {
  const double size = std::abs(x);
  double sum = 1;
  double term = 1;
  if (size > 25) {
    for (int k = 1; std::abs(term) > kNegligible; ++k) {
      term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size);
      sum += term;
    }
    return (order == 1 && x < 0 ? -sum : sum) * std::numbers::inv_sqrtpi / std::numbers::sqrt2 /
           std::sqrt(size);
  }
  for (int k = 1; term > kNegligible * sum; ++k) {
    term *= x * x / (4 * k * (k + order));
    sum += term;
  }
  return sum * std::exp(-size) * (order == 1 ? x / 2 : 1);
}

}  // namespace hr::element
