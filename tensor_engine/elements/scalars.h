/// Arithmetic on single elements that is defined for every value: integers wrap, and complex
/// numbers follow NumPy's formulas rather than C's slow recovery of infinities.
#pragma once

#include "tensor_engine/elements/types.h"

namespace hr::element {

/// `condition ? a : b`. g++ would move the arithmetic of a float into such a branch, and then
/// refuse to vectorise it for the sake of the exception flags.
template <class T>
T pick(bool condition, T a, T b) {
  if constexpr (std::is_floating_point_v<T> && !kOnGpu) {
    const Bits<T> mask = 0 - static_cast<Bits<T>>(condition);
    return std::bit_cast<T>((std::bit_cast<Bits<T>>(a) & mask) |
                            (std::bit_cast<Bits<T>>(b) & ~mask));
  } else {
    return condition ? a : b;
  }
}

/// These go through `rint`, which unlike `floor` and `trunc` is vectorised at every level.
template <class T>
T rounded_down(T x) {
  const T near = std::rint(x);
  return pick(near > x, near - 1, near);
}

template <class T>
T rounded_inwards(T x) {
  return std::copysign(rounded_down(std::abs(x)), x);
}

template <class T>
bool is_nan(T x) {
  if constexpr (kIsComplex<T>) {
    return std::isnan(x.real()) || std::isnan(x.imag());
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(x);
  } else {
    return false;
  }
}

template <class T>
bool is_negative([[maybe_unused]] T x) {
  if constexpr (std::is_signed_v<T>) {
    return x < 0;
  } else {
    return false;
  }
}

template <class T>
T plus(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<Bits<T>>(a) + static_cast<Bits<T>>(b));
  } else {
    return a + b;
  }
}

template <class T>
T negative(T x) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(0 - static_cast<Bits<T>>(x));
  } else {
    return -x;
  }
}

template <class T>
T times(T a, T b) {
  if constexpr (std::is_same_v<T, bool>) {
    return a && b;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<Bits<T>>(a) * static_cast<Bits<T>>(b));
  } else if constexpr (kIsComplex<T>) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return a * b;
  }
}

/// A product that is rounded before it enters a sum, as all are on the CPU.
template <class T, class Factor>
T unfused_product(T a, Factor b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) {
    return __fmul_rn(a, b);
  } else if constexpr (std::is_same_v<T, double>) {
    return __dmul_rn(a, b);
  } else
#endif
    return a * b;
}

/// For floats and complex numbers. Smith's method scales by the divisor's larger part.
template <class T>
T over(T a, T b) {
  if constexpr (kIsComplex<T>) {
    if (b == T()) {
      return {a.real() / std::abs(b.real()), a.imag() / std::abs(b.imag())};
    }
    if (std::abs(b.real()) < std::abs(b.imag())) {
      a = {a.imag(), -a.real()};
      b = {b.imag(), -b.real()};
    }
    const auto ratio = b.imag() / b.real();
    const auto scale = b.real() + b.imag() * ratio;
    return {(a.real() + a.imag() * ratio) / scale, (a.imag() - a.real() * ratio) / scale};
  } else {
    return a / b;
  }
}

template <class T>
T conjugated(T x) {
  if constexpr (kIsComplex<T>) {
    return std::conj(x);
  } else {
    return x;
  }
}

/// NaN if either is.
template <class T>
T larger(T a, T b) {
  const T ordered = a > b ? a : b;
  return is_nan(a) ? a : ordered;
}

template <class T>
T smaller(T a, T b) {
  const T ordered = a < b ? a : b;
  return is_nan(a) ? a : ordered;
}

template <class T>
T sign(T x) {
  return x > T() ? T(1) : is_negative(x) ? static_cast<T>(-1) : T();
}

}  // namespace hr::element
