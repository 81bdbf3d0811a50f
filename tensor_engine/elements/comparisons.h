/// The functors that compare, that work on bits, and that select.
#pragma once

#include "tensor_engine/elements/scalars.h"

namespace hr::element {

template <class T>
bool is_infinite(T x) {
  if constexpr (kIsComplex<T>) {
    return is_infinite(x.real()) || is_infinite(x.imag());
  } else {
    return std::abs(x) == kInfinity<T>;
  }
}

struct Equal {
  template <class T>
  bool operator()(T a, T b) const {
    return a == b;
  }
};

struct Unequal {
  template <class T>
  bool operator()(T a, T b) const {
    return a != b;
  }
};

struct Less {
  template <class T>
  bool operator()(T a, T b) const {
    return a < b;
  }
};

struct AtMost {
  template <class T>
  bool operator()(T a, T b) const {
    return a <= b;
  }
};

struct Greater {
  template <class T>
  bool operator()(T a, T b) const {
    return a > b;
  }
};

struct AtLeast {
  template <class T>
  bool operator()(T a, T b) const {
    return a >= b;
  }
};

struct IsNan {
  template <class T>
  bool operator()(T x) const {
    return is_nan(x);
  }
};

struct IsInfinite {
  template <class T>
  bool operator()(T x) const {
    return is_infinite(x);
  }
};

struct IsFinite {
  template <class T>
  bool operator()(T x) const {
    return !is_nan(x) && !is_infinite(x);
  }
};

struct IsPlusInfinity {
  template <class T>
  bool operator()(T x) const {
    return x == kInfinity<T>;
  }
};

struct IsMinusInfinity {
  template <class T>
  bool operator()(T x) const {
    return x == -kInfinity<T>;
  }
};

struct IsReal {
  template <class T>
  bool operator()(T x) const {
    return std::imag(x) == 0;
  }
};

/// A negative distance shifts everything out, as one past the width does.
template <class T>
bool is_within(T distance) {
  return static_cast<Bits<T>>(distance) < 8 * sizeof(T);
}

struct And {
  template <class T>
  T operator()(T a, T b) const {
    return static_cast<T>(a & b);
  }
};

struct Or {
  template <class T>
  T operator()(T a, T b) const {
    return static_cast<T>(a | b);
  }
};

struct Xor {
  template <class T>
  T operator()(T a, T b) const {
    return static_cast<T>(a ^ b);
  }
};

struct Not {
  template <class T>
  T operator()(T x) const {
    if constexpr (std::is_same_v<T, bool>) {
      return !x;
    } else {
      return static_cast<T>(~x);
    }
  }
};

struct ShiftLeft {
  template <class T>
  T operator()(T a, T b) const {
    return is_within(b) ? static_cast<T>(static_cast<Bits<T>>(a) << b) : T();
  }
};

struct ShiftRight {
  template <class T>
  T operator()(T a, T b) const {
    return static_cast<T>(is_within(b) ? a >> b : -static_cast<int>(is_negative(a)));
  }
};

struct Larger {
  template <class T>
  T operator()(T a, T b) const {
    return larger(a, b);
  }
};

struct Smaller {
  template <class T>
  T operator()(T a, T b) const {
    return smaller(a, b);
  }
};

struct Clamp {
  template <class T>
  T operator()(T x, T low, T high) const {
    return smaller(larger(x, low), high);
  }
};

struct LargerNumber {
  template <class T>
  T operator()(T a, T b) const {
    return a >= b || is_nan(b) ? a : b;
  }
};

struct SmallerNumber {
  template <class T>
  T operator()(T a, T b) const {
    return a <= b || is_nan(b) ? a : b;
  }
};

struct Relu {
  template <class T>
  T operator()(T x) const {
    return is_negative(x) ? T() : x;
  }
};

struct ReluBackward {
  template <class T>
  T operator()(T grad, T output) const {
    return output <= 0 ? 0 : grad;
  }
};

struct Choose {
  template <class T>
  T operator()(bool condition, T yes, T no) const {
    return condition ? yes : no;
  }
};

}  // namespace hr::element
