/// The functions that layers apply to single elements. Those for float are plain arithmetic within
/// a few units of the last place, so a loop around them is vectorised as a whole, and gives the
/// same bits at every level of Note [SIMD levels]. Those for double are the C library's.
#pragma once

#include "tensor_engine/elements/scalars.h"

namespace hr::math {

using element::pick;

/// The coefficients start with the constant one.
template <class... Rest>
float polynomial([[maybe_unused]] float x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return first + x * polynomial(x, rest...);
  }
}

/// `exp(x) = power * (1 + rest)`, for an x from kLowest to kHighest.
struct Exponential {
  static constexpr float kLowest = -87.0F;
  static constexpr float kHighest = 88.37F;

  explicit Exponential(float x) {
    // The sum is rounded to a whole number, whose last bits are the exponent of `power`.
    constexpr float kRounder = 0x1.8p23F + 127;
    const float shifted = x * std::numbers::log2e_v<float> + kRounder;
    const float n = shifted - kRounder;
    const float r = x - n * 0.693359375F + n * 2.12194440e-4F;
    power = std::bit_cast<float>(std::bit_cast<std::uint32_t>(shifted) << 23);
    // A minimax fit, in halves that do not wait for each other.
    const float rr = r * r;
    rest = r + rr * ((0.499999981F + r * 0.166665434F) +
                     rr * polynomial(r, 0.0416672005F, 0.00836655354F, 0.00138825521F));
  }

  float power;
  float rest;
};

/// `exp(x)` for an x that is not positive. What would be subnormal is 0.
inline float decay(float x) {
  const Exponential e(x);
  return pick(x < Exponential::kLowest, 0.0F, e.power * (1 + e.rest));
}
inline double decay(double x) {
  return std::exp(x);
}

inline float exp(float x) {
  return pick(x > Exponential::kHighest, std::numeric_limits<float>::infinity(), decay(x));
}
inline double exp(double x) {
  return std::exp(x);
}

inline float expm1(float x) {
  const Exponential e(x);
  const float value = pick(x < Exponential::kLowest, -1.0F, e.power * e.rest + (e.power - 1));
  return pick(x > Exponential::kHighest, std::numeric_limits<float>::infinity(), value);
}
inline double expm1(double x) {
  return std::expm1(x);
}

/// For an x from 0 to 1, where it is the series of `2 atanh(x / (2 + x))`.
inline float log1p(float x) {
  const float s = x / (2 + x);
  return s * polynomial(s * s, 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 2.0F / 11, 2.0F / 13);
}
inline double log1p(double x) {
  return std::log1p(x);
}

template <class T>
T sigmoid(T x) {
  const T small = decay(-std::abs(x));
  return pick(x < 0, small, T{1}) / (1 + small);
}

template <class T>
T tanh(T x) {
  const T less = expm1(-2 * std::abs(x));
  return std::copysign(less / (2 + less), x);
}

template <class T>
T normal_density(T x) {
  return decay(x * x * T{-0.5}) * static_cast<T>(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

/// The standard normal distribution's share below x.
inline float normal_share(float x) {
  // A minimax fit of the tail over its exponential factor, to 5e-7 of the tail.
  const float t = 4 / (4 + std::abs(x));
  const float tt = t * t;
  const float ratio = polynomial(tt, 0.0996409673F, 0.0839668107F, 0.0123776879F, 0.0466527518F) +
                      t * polynomial(tt, 0.10123322F, 0.111903554F, 0.0740705726F, -0.0298457886F);
  const float tail = decay(x * x * -0.5F) * (t * ratio);
  return pick(x > 0, 1 - tail, tail);
}
inline double normal_share(double x) {
  return std::erfc(x / -std::numbers::sqrt2) / 2;
}

}  // namespace hr::math
