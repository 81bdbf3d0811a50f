/// The functors of sums, products and complex numbers.
#pragma once

#include "tensor_engine/elements/scalars.h"

namespace hr::element {

struct ScaledSum {
  template <class T>
  T operator()(T a, T b, T alpha) const {
    return plus(a, times(b, alpha));
  }
};

struct Sum {
  template <class T>
  T operator()(T a, T b) const {
    return plus(a, b);
  }
};

struct Difference {
  template <class T>
  T operator()(T a, T b) const {
    return plus(a, negative(b));
  }
};

struct Product {
  template <class T>
  T operator()(T a, T b) const {
    return times(a, b);
  }
};

struct Negative {
  template <class T>
  T operator()(T x) const {
    return negative(x);
  }
};

struct Square {
  template <class T>
  T operator()(T x) const {
    return times(x, x);
  }
};

struct AddProduct {
  template <class T>
  T operator()(T x, T y, T z, T factor) const {
    return plus(x, times(times(factor, y), z));
  }
};

struct AddQuotient {
  template <class T>
  T operator()(T x, T y, T z, T factor) const {
    return x + over(times(factor, y), z);
  }
};

/// Starting from the nearer end makes both ends exact.
struct Lerp {
  template <class T>
  T operator()(T start, T end, T weight) const {
    const T from_start = start + times(weight, end - start);
    const T from_end = end + times(weight - T(1), end - start);
    return pick(std::abs(weight) < 0.5F, from_start, from_end);
  }
};

struct Magnitude {
  template <class T>
  Real<T> operator()(T x) const {
    if constexpr (std::is_integral_v<T>) {
      return is_negative(x) ? negative(x) : x;
    } else {
      return std::abs(x);
    }
  }
};

struct Angle {
  template <class T>
  Real<T> operator()(T x) const {
    if constexpr (kIsComplex<T>) {
      return std::arg(x);
    } else {
      return std::isnan(x) ? x : std::copysign(T(1), x) < 0 ? std::numbers::pi_v<T> : 0;
    }
  }
};

struct Direction {
  template <class T>
  T operator()(T x) const {
    return x == T() ? T() : x / std::abs(x);
  }
};

struct Conjugate {
  template <class T>
  T operator()(T x) const {
    return std::conj(x);
  }
};

struct FromParts {
  template <class T>
  std::complex<T> operator()(T a, T b) const {
    return {a, b};
  }
};

}  // namespace hr::element
