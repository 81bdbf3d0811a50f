/// The functors of rounding, signs, and other functions with steps.
#pragma once

#include "tensor_engine/elements/scalars.h"

namespace hr::element {

template <class T>
T next_after(T from, T to) {
  if constexpr (kIsHalf<T>) {
    if (std::isnan(static_cast<float>(from)) || std::isnan(static_cast<float>(to))) {
      return T(kNaN<float>);
    }
    if (from == to) {
      return to;
    }
    const int outwards = (from < to) == (from > 0) ? 1 : -1;
    from.bits =
        static_cast<std::uint16_t>(from == 0 ? (to.bits & 0x8000) | 1 : from.bits + outwards);
    return from;
  } else {
    return std::nextafter(from, to);
  }
}

template <class T>
T made_finite(T x, T nan, T highest, T lowest) {
  if constexpr (kIsComplex<T>) {
    return {made_finite(x.real(), nan.real(), highest.real(), lowest.real()),
            made_finite(x.imag(), nan.real(), highest.real(), lowest.real())};
  } else {
    return std::isnan(x) ? nan : x == kInfinity<T> ? highest : x == -kInfinity<T> ? lowest : x;
  }
}

struct Round {
  template <class T>
  T operator()(T x) const {
    return std::rint(x);
  }
};

struct RoundFiner {
  template <class T>
  T operator()(T x, T scale) const {
    return std::rint(x * scale) / scale;
  }
};

struct RoundCoarser {
  template <class T>
  T operator()(T x, T scale) const {
    return std::rint(x / scale) * scale;
  }
};

struct Floor {
  template <class T>
  T operator()(T x) const {
    return rounded_down(x);
  }
};

struct Ceil {
  template <class T>
  T operator()(T x) const {
    return -rounded_down(-x);
  }
};

struct Trunc {
  template <class T>
  T operator()(T x) const {
    return rounded_inwards(x);
  }
};

struct Fraction {
  template <class T>
  T operator()(T x) const {
    return x - rounded_inwards(x);
  }
};

struct Sign {
  template <class T>
  T operator()(T x) const {
    return sign(x);
  }
};

struct SignBit {
  template <class T>
  bool operator()(T x) const {
    if constexpr (std::is_floating_point_v<T>) {
      return std::copysign(T(1), x) < 0;
    } else {
      return is_negative(x);
    }
  }
};

struct CopySign {
  template <class T>
  T operator()(T a, T b) const {
    return std::copysign(a, b);
  }
};

struct NextAfter {
  template <class T>
  T operator()(T from, T to) const {
    return next_after(from, to);
  }
};

struct Heaviside {
  template <class T>
  T operator()(T x, T value) const {
    return x == T() ? value : static_cast<T>(x > T());
  }
};

struct MakeFinite {
  template <class T>
  T operator()(T x, T a, T b, T c) const {
    return made_finite(x, a, b, c);
  }
};

}  // namespace hr::element
