/// The incomplete gamma functions. Their middle is Boost's on the CPU, which a GPU cannot compile.
#pragma once

#include "tensor_engine/elements/types.h"

namespace hr::element {

#ifndef __CUDACC_RTC__

double log_one_plus_less(double u);
double moderate_gamma_share(double a, double x, bool below);

#else

/// `log(1 + u) - u`.
inline double log_one_plus_less(double u) {
  if (std::abs(u) > 0.1) {
    return std::log1p(u) - u;
  }
  double sum = 0;
  for (int k = 18; k > 1; --k) {
    sum = 1.0 / k - u * sum;
  }
  return -u * u * sum;
}

/// `x ** a * exp(-x) / gamma(a + 1)`. Stirling's series keeps large terms from cancelling.
inline double gamma_factor(double a, double x) {
  if (a < 30 || x < a / 2) {
    return std::exp(a * std::log(x) - x - std::lgamma(a + 1));
  }
  const double s = 1 / (a * a);
  const double rest = (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s / 1680))) / a;
  return std::exp(a * log_one_plus_less((x - a) / a) - rest) / std::sqrt(2 * std::numbers::pi * a);
}

/// The share above a small `x`, for an order so small that nearly all lies below.
inline double thin_gamma_tail(double a, double x) {
  const double log_factorial =
      a < 1e-4 ? a * (-0.5772156649015329 + a * (0.8224670334241132 - a * 0.40068563438653143))
               : std::lgamma(a + 1);
  const double exponent = a * std::log(x) - log_factorial;
  double sum = 0;
  double term = 1;
  for (int n = 1; n < 30; ++n) {
    term *= -x / n;
    sum += term / (a + n);
  }
  return -std::expm1(exponent) - std::exp(exponent) * a * sum;
}

/// For a positive finite `x` and an order up to a million: the power series below the mean, and
/// Legendre's continued fraction above it (Abramowitz and Stegun 6.5.29 and 6.5.31).
inline double moderate_gamma_share(double a, double x, bool below) {
  if (x < a + 1) {
    if (!below && a < 0.5) {
      return thin_gamma_tail(a, x);
    }
    double sum = 1;
    double term = 1;
    for (int n = 1; term > 1e-17 * sum; ++n) {
      term *= x / (a + n);
      sum += term;
    }
    return below ? sum * gamma_factor(a, x) : 1 - sum * gamma_factor(a, x);
  }
  double rest = 0;
  for (double n = 100 + std::ceil(3 * std::sqrt(a)); n > 0; --n) {
    rest = n * (a - n) / (x - a + 1 + 2 * n + rest);
  }
  const double above = a * gamma_factor(a, x) / (x - a + 1 + rest);
  return below ? 1 - above : above;
}

#endif

/// The share of a gamma distribution of rate 1 that lies below `x`, or else above it.
inline double gamma_share(double a, double x, bool below) {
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
    const double depth = -log_one_plus_less((x - a) / a);
    const double eta = std::copysign(std::sqrt(2 * depth), x - a);
    const double side = below ? -1 : 1;
    const double skew = -1.0 / 3 + eta * (1.0 / 12 - eta * 2 / 135);
    return std::erfc(side * eta * std::sqrt(a / 2)) / 2 +
           side * skew * std::exp(-a * depth) / std::sqrt(2 * std::numbers::pi * a);
  }
  return moderate_gamma_share(a, x, below);
}

struct LowerGamma {
  template <class T>
  T operator()(T a, T x) const {
    return static_cast<T>(gamma_share(a, x, true));
  }
};

struct UpperGamma {
  template <class T>
  T operator()(T a, T x) const {
    return static_cast<T>(gamma_share(a, x, false));
  }
};

}  // namespace hr::element
