#include "tensor_engine/ops/pointwise/special_functions.h"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

namespace hr::ops::element {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::pi;
using std::numbers::sqrt2;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kNegligible = 1e-17;

/// B(2), B(4) and so on.
constexpr std::array kBernoulli{1.0 / 6,       -1.0 / 30,      1.0 / 42, -1.0 / 30,
                                5.0 / 66,      -691.0 / 2730,  7.0 / 6,  -3617.0 / 510,
                                43867.0 / 798, -174611.0 / 330};

/// The x at which erf is `y` and erfc is `tail`. The caller knows the smaller of the two exactly.
double solve_erf(double y, double tail) {
  if (!(tail > 0)) {
    return tail == 0 ? kInf : kNan;
  }
  double x = y / (2 * inv_sqrtpi) * (1 + pi / 12 * y * y);
  if (y > 0.25) {
    // Abramowitz and Stegun 26.2.23, good to 4.5e-4.
    const double t = std::sqrt(2 * (std::numbers::ln2 - std::log(tail)));
    x = (t - (2.515517 + t * (0.802853 + t * 0.010328)) /
                 (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)))) /
        sqrt2;
  }
  // Each of Halley's steps triples the digits. The slope is split, since it may underflow.
  for (int step = 0; step < 2; ++step) {
    const double root = std::exp(x * x / 2);
    const double miss = y < 0.5 ? std::erf(x) - y : tail - std::erfc(x);
    const double newton = miss * root * root / (2 * inv_sqrtpi);
    x -= newton / (1 + x * newton);
  }
  return x;
}

/// For q > 0: the first terms, and Euler and Maclaurin's formula for the rest.
double zeta_series(double s, double q) {
  double sum = 0;
  for (int k = 0; k < 10; ++k) {
    sum += std::pow(q + k, -s);
  }
  const double start = q + 10;
  const double first = std::pow(start, -s);
  sum += std::pow(start, 1 - s) / (s - 1) + first / 2;
  double factor = first * s / start / 2;
  double n = 2;
  for (const double bernoulli : kBernoulli) {
    if (first == 0) {
      break;
    }
    sum += bernoulli * factor;
    factor *= (s + n - 1) * (s + n) / (start * start * (n + 1) * (n + 2));
    n += 2;
  }
  return sum;
}

}  // namespace

double scaled_erfc(double x) {
  if (!(x > 12)) {
    return std::exp(x * x) * std::erfc(x);
  }
  double sum = 1;
  double term = 1;
  for (int k = 1; std::abs(term) > kNegligible; k += 2) {
    term *= -k / (2 * x * x);
    sum += term;
  }
  return sum * inv_sqrtpi / x;
}

double inverse_erf(double y) {
  return std::copysign(solve_erf(std::abs(y), 1 - std::abs(y)), y);
}

double log_normal_distribution(double x) {
  const double t = x / sqrt2;
  return x < -1 ? std::log(scaled_erfc(-t) / 2) - t * t : std::log1p(-std::erfc(t) / 2);
}

double normal_quantile(double p) {
  return sqrt2 * (p < 0.5 ? -solve_erf(1 - 2 * p, 2 * p) : solve_erf(2 * p - 1, 2 * (1 - p)));
}

double log_gamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

double psi(double x) {
  if (x == 0) {
    return std::copysign(kInf, -x);
  }
  double sum = 0;
  if (x < 0) {
    if (x == std::floor(x)) {
      return kNan;
    }
    sum = -pi / std::tan(pi * (x - std::round(x)));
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
  double series = 0;
  for (int k = 7; k > 0; --k) {
    series = (series + kBernoulli[k - 1] / (2 * k)) * inverse_square;
  }
  return sum + std::log(x) - 0.5 / x - series;
}

double psi_derivative(double order, double x) {
  if (order == 0) {
    return psi(x);
  }
  return (std::fmod(order, 2) == 1 ? 1 : -1) * std::tgamma(order + 1) * hurwitz_zeta(order + 1, x);
}

double hurwitz_zeta(double s, double q) {
  if (s <= 1) {
    return s == 1 ? kInf : kNan;
  }
  if (!(q <= 0)) {
    return zeta_series(s, q);
  }
  if (q == std::floor(q)) {
    return kInf;
  }
  if (s != std::floor(s)) {
    return kNan;
  }
  // The terms left of zero are a difference of two more series, however many they are.
  const double left = zeta_series(s, std::ceil(q) - q) - zeta_series(s, 1 - q);
  return zeta_series(s, q - std::floor(q)) + (std::fmod(s, 2) == 0 ? left : -left);
}

double scaled_bessel(int order, double x) {
  const double size = std::abs(x);
  double sum = 1;
  double term = 1;
  if (size > 25) {
    for (int k = 1; std::abs(term) > kNegligible; ++k) {
      term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size);
      sum += term;
    }
    return (order == 1 && x < 0 ? -sum : sum) * inv_sqrtpi / sqrt2 / std::sqrt(size);
  }
  for (int k = 1; term > kNegligible * sum; ++k) {
    term *= x * x / (4 * k * (k + order));
    sum += term;
  }
  return sum * std::exp(-size) * (order == 1 ? x / 2 : 1);
}

}  // namespace hr::ops::element
