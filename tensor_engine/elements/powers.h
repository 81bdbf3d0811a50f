/// The functors of powers, roots and logarithms.
#pragma once

#include "tensor_engine/elements/scalars.h"

namespace hr::element {

template <class T>
T power(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    if (is_negative(exponent)) {
      return base == 1 || base == static_cast<T>(-1) ? ((exponent & 1) != 0 ? base : T(1)) : T(0);
    }
    T result = 1;
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is not negative here
    for (auto rest = static_cast<Bits<T>>(exponent); rest != 0; rest >>= 1) {
      result = (rest & 1) != 0 ? times(result, base) : result;
      base = times(base, base);
    }
    return result;
  } else {
    return std::pow(base, exponent);
  }
}

template <class T>
T exp_minus_one(T x) {
  if constexpr (kIsComplex<T>) {
    const auto half_sine = std::sin(x.imag() / 2);
    return {std::expm1(x.real()) * std::cos(x.imag()) - 2 * half_sine * half_sine,
            std::exp(x.real()) * std::sin(x.imag())};
  } else {
    return std::expm1(x);
  }
}

template <class T>
T log_one_plus(T x) {
  if constexpr (kIsComplex<T>) {
    if (!(std::abs(x) < 0.5F)) {
      return std::log(x + Real<T>(1));
    }
    return {std::log1p(x.real() * (2 + x.real()) + x.imag() * x.imag()) / 2,
            std::atan2(x.imag(), 1 + x.real())};
  } else {
    return std::log1p(x);
  }
}

/// `log(exp(a) + exp(b))` of complex numbers.
template <class T>
T log_of_sum(T a, T b) {
  if (std::real(a) < std::real(b)) {
    std::swap(a, b);
  }
  if (std::isinf(std::real(a)) && std::real(a) == std::real(b)) {
    return a;
  }
  return a + log_one_plus(std::exp(b - a));
}

/// In base e or 2. The CPU runs its first and last stages around vector functions.
template <bool kBinary>
struct LogOfSum {
  static constexpr double kUnit = kBinary ? std::numbers::ln2 : 1;

  struct Gap {
    template <class T>
    T operator()(T a, T b) const {
      return pick(a == b, T(0), -std::abs(a - b) * T(kUnit));
    }
  };

  struct Total {
    template <class T>
    T operator()(T excess, T a, T b) const {
      return larger(a, b) + excess * T(1 / kUnit);
    }
  };

  template <class T>
  T operator()(T a, T b) const {
    if constexpr (kIsComplex<T>) {
      return log_of_sum(a, b);
    } else {
      return Total()(std::log1p(std::exp(Gap()(a, b))), a, b);
    }
  }
};

struct Log10 {
  template <class T>
  T operator()(T x) const {
    return std::log10(x);
  }
};

struct Cube {
  template <class T>
  T operator()(T x) const {
    return times(times(x, x), x);
  }
};

struct Power {
  template <class T>
  T operator()(T a, T b) const {
    return power(a, b);
  }
};

struct Sqrt {
  template <class T>
  T operator()(T x) const {
    return std::sqrt(x);
  }
};

struct InverseSqrt {
  template <class T>
  T operator()(T x) const {
    return over(T(1), std::sqrt(x));
  }
};

struct Exp {
  template <class T>
  T operator()(T x) const {
    return std::exp(x);
  }
};

struct Exp2 {
  template <class T>
  T operator()(T x) const {
    if constexpr (kIsComplex<T>) {
      return std::exp(x * Real<T>(std::numbers::ln2));
    } else {
      return std::exp2(x);
    }
  }
};

struct Expm1 {
  template <class T>
  T operator()(T x) const {
    return exp_minus_one(x);
  }
};

struct Log {
  template <class T>
  T operator()(T x) const {
    return std::log(x);
  }
};

struct Log2 {
  template <class T>
  T operator()(T x) const {
    if constexpr (kIsComplex<T>) {
      return std::log(x) / Real<T>(std::numbers::ln2);
    } else {
      return std::log2(x);
    }
  }
};

struct Log1p {
  template <class T>
  T operator()(T x) const {
    return log_one_plus(x);
  }
};

struct TimesLog {
  template <class T>
  T operator()(T x, T y) const {
    return x == 0 && !std::isnan(y) ? 0 : x * std::log(y);
  }
};

struct TimesLog1p {
  template <class T>
  T operator()(T x, T y) const {
    return x == 0 && !std::isnan(y) ? 0 : x * std::log1p(y);
  }
};

struct Mantissa {
  template <class T>
  T operator()(T x) const {
    int exponent = 0;
    return std::frexp(x, &exponent);
  }
};

struct Exponent {
  template <class T>
  std::int32_t operator()(T x) const {
    return x == 0 || !std::isfinite(x) ? 0 : std::ilogb(x) + 1;
  }
};

}  // namespace hr::element
