/// How folds, scans and scatters join two elements. Joining with `none()` changes nothing. See
/// Note [Code for any device].
#pragma once

#include "tensor_engine/elements/scalars.h"

namespace hr::element::joins {

template <class T>
struct Sum {
  static T none() { return T(); }
  T operator()(T a, T b) const { return plus(a, b); }
};

template <class T>
struct Product {
  static T none() { return T(1); }
  T operator()(T a, T b) const { return times(a, b); }
};

template <class T>
struct Greatest {
  static T none() {
    if constexpr (std::is_floating_point_v<T>) {
      return -kInfinity<T>;
    } else {
      return std::numeric_limits<T>::lowest();
    }
  }
  static bool beats(T a, T b) { return a > b; }
  T operator()(T a, T b) const { return larger(a, b); }
};

template <class T>
struct Least {
  static T none() {
    if constexpr (std::is_floating_point_v<T>) {
      return kInfinity<T>;
    } else {
      return std::numeric_limits<T>::max();
    }
  }
  static bool beats(T a, T b) { return a < b; }
  T operator()(T a, T b) const { return smaller(a, b); }
};

template <class T>
struct LogOfSum {
  static T none() { return T(-kInfinity<Real<T>>); }

  T operator()(T a, T b) const {
    if constexpr (kIsComplex<T>) {
      if (a.real() < b.real()) {
        std::swap(a, b);
      }
      return std::isinf(b.real()) && b.real() < 0 ? a : a + std::log(std::exp(b - a) + Real<T>(1));
    } else {
      if (std::isnan(a) || std::isnan(b) || (a == b && std::isinf(a))) {
        return a + b;
      }
      return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
    }
  }
};

}  // namespace hr::element::joins
