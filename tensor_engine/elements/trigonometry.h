/// The functors of circular and hyperbolic functions.
#pragma once

#include "tensor_engine/elements/scalars.h"

namespace hr::element {

inline constexpr double kDegree = std::numbers::pi / 180;

struct Sin {
  template <class T>
  T operator()(T x) const {
    return std::sin(x);
  }
};

struct Cos {
  template <class T>
  T operator()(T x) const {
    return std::cos(x);
  }
};

struct Tan {
  template <class T>
  T operator()(T x) const {
    return std::tan(x);
  }
};

struct Asin {
  template <class T>
  T operator()(T x) const {
    return std::asin(x);
  }
};

struct Acos {
  template <class T>
  T operator()(T x) const {
    return std::acos(x);
  }
};

struct Atan {
  template <class T>
  T operator()(T x) const {
    return std::atan(x);
  }
};

struct Atan2 {
  template <class T>
  T operator()(T y, T x) const {
    return std::atan2(y, x);
  }
};

struct Hypot {
  template <class T>
  T operator()(T a, T b) const {
    return std::hypot(a, b);
  }
};

struct Sinh {
  template <class T>
  T operator()(T x) const {
    return std::sinh(x);
  }
};

struct Cosh {
  template <class T>
  T operator()(T x) const {
    return std::cosh(x);
  }
};

struct Tanh {
  template <class T>
  T operator()(T x) const {
    return std::tanh(x);
  }
};

struct TanhBackward {
  template <class T>
  T operator()(T grad, T y) const {
    return times(grad, conjugated(T(1) - times(y, y)));
  }
};

struct Asinh {
  template <class T>
  T operator()(T x) const {
    return std::asinh(x);
  }
};

struct Acosh {
  template <class T>
  T operator()(T x) const {
    return std::acosh(x);
  }
};

struct Atanh {
  template <class T>
  T operator()(T x) const {
    return std::atanh(x);
  }
};

struct ToRadians {
  template <class T>
  T operator()(T x) const {
    return x * T(kDegree);
  }
};

struct ToDegrees {
  template <class T>
  T operator()(T x) const {
    return x * T(1 / kDegree);
  }
};

}  // namespace hr::element
