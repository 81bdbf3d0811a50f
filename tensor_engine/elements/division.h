/// The functors of quotients and remainders.
#pragma once

#include "tensor_engine/elements/scalars.h"

namespace hr::element {

/// The lowest integer divided by -1 wraps. The operator has refused a divisor of zero.
template <class T>
T truncated_quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return is_negative(b) && b == static_cast<T>(-1) ? negative(a)
           : b == 0                                  ? b
                                                     : static_cast<T>(a / b);
  } else {
    return rounded_inwards(a / b);
  }
}

template <class T>
T truncated_rest(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return plus(a, negative(times(truncated_quotient(a, b), b)));
  } else {
    return std::fmod(a, b);
  }
}

/// Whether rounding towards zero went up.
template <class T>
bool rounded_up(T rest, T divisor) {
  return (rest != 0) & (is_negative(rest) != is_negative(divisor));
}

/// Python's `//`, given what a division towards zero leaves.
template <class T>
T floored_quotient(T a, T b, T rest) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(truncated_quotient(a, b) - static_cast<T>(rounded_up(rest, b)));
  } else {
    const T nearly = (a - rest) / b - pick(rounded_up(rest, b), T(1), T(0));
    const T below = rounded_down(nearly);
    const T whole = pick(nearly - below > 0.5F, below + 1, below);
    return pick(b == 0, a / b, pick(whole == 0, std::copysign(T(0), a / b), whole));
  }
}

template <class T>
Bits<T> magnitude(T x) {
  return is_negative(x) ? 0 - static_cast<Bits<T>>(x) : static_cast<Bits<T>>(x);
}

/// `fmod` of floats, or NaN unless the quotient is small enough for one fused step to be exact.
template <class T>
T quick_rest(T a, T b) {
  const T divisor = std::abs(b);
  const T quotient = std::abs(a) / divisor;
  const T nearest = std::fma(-std::rint(quotient), divisor, std::abs(a));
  const T rest = pick(nearest < 0, nearest + divisor, nearest);
  return pick(quotient < 0.5F / std::numeric_limits<T>::epsilon(), std::copysign(rest, a), kNaN<T>);
}

/// These two give `F` what a division towards zero leaves, as its third argument.
template <class F>
struct WithRest {
  template <class T>
  T operator()(T a, T b) const {
    return F()(a, b, truncated_rest(a, b));
  }
};

template <class F>
struct WithQuickRest {
  template <class T>
  T operator()(T a, T b) const {
    return F()(a, b, quick_rest(a, b));
  }
};

struct Quotient {
  template <class T>
  T operator()(T a, T b) const {
    return over(a, b);
  }
};

struct TruncatedQuotient {
  template <class T>
  T operator()(T a, T b) const {
    return truncated_quotient(a, b);
  }
};

struct FlooredQuotient {
  template <class T>
  T operator()(T a, T b, T rest) const {
    return floored_quotient(a, b, rest);
  }
};

struct TruncatedRest {
  template <class T>
  T operator()(T /*a*/, T /*b*/, T rest) const {
    return rest;
  }
};

struct FlooredRest {
  template <class T>
  T operator()(T /*a*/, T b, T rest) const {
    return pick(rounded_up(rest, b), plus(rest, b), rest);
  }
};

struct Reciprocal {
  template <class T>
  T operator()(T x) const {
    return over(T(1), x);
  }
};

struct CommonDivisor {
  template <class T>
  T operator()(T a, T b) const {
    return static_cast<T>(std::gcd(magnitude(a), magnitude(b)));
  }
};

struct CommonMultiple {
  template <class T>
  T operator()(T a, T b) const {
    const Bits<T> common = std::gcd(magnitude(a), magnitude(b));
    const auto multiple = static_cast<T>(common == 0 ? 0 : magnitude(a) / common * magnitude(b));
    return sizeof(T) < 4 ? multiple : static_cast<T>(magnitude(multiple));
  }
};

}  // namespace hr::element
