/// The functors of the logistic function, and of the functions of statistics.
#pragma once

#include "tensor_engine/elements/scalars.h"
#include "tensor_engine/elements/special_functions.h"

namespace hr::element {

struct Sigmoid {
  template <class T>
  T operator()(T x) const {
    return over(T(1), T(1) + std::exp(-x));
  }
};

struct Odds {
  template <class T>
  T operator()(T x, T low, T high) const {
    const T p = pick(x < low, low, pick(x > high, high, x));
    return p / (1 - p);
  }
};

struct Logit {
  template <class T>
  T operator()(T x, T low, T high) const {
    return std::log(Odds()(x, low, high));
  }
};

struct SigmoidBackward {
  template <class T>
  T operator()(T grad, T y) const {
    return times(grad, conjugated(times(T(1) - y, y)));
  }
};

struct Sinc {
  template <class T>
  T operator()(T x) const {
    const T turn = x * Real<T>(std::numbers::pi);
    return x == T() ? T(1) : over(std::sin(turn), turn);
  }
};

struct Entropy {
  template <class T>
  T operator()(T x) const {
    return x < 0 ? -kInfinity<T> : x == 0 ? 0 : -x * std::log(x);
  }
};

struct Erf {
  template <class T>
  T operator()(T x) const {
    return std::erf(x);
  }
};

struct Erfc {
  template <class T>
  T operator()(T x) const {
    return std::erfc(x);
  }
};

struct PsiDerivative {
  template <class T>
  T operator()(T x, T order) const {
    return static_cast<T>(psi_derivative(order, x));
  }
};

struct Zeta {
  template <class T>
  T operator()(T s, T q) const {
    return static_cast<T>(hurwitz_zeta(s, q));
  }
};

struct Bessel0 {
  template <class T>
  T operator()(T x) const {
    return static_cast<T>(std::exp(std::abs(double{x})) * scaled_bessel(0, x));
  }
};

struct ScaledBessel0 {
  template <class T>
  T operator()(T x) const {
    return static_cast<T>(scaled_bessel(0, x));
  }
};

struct Bessel1 {
  template <class T>
  T operator()(T x) const {
    return static_cast<T>(std::exp(std::abs(double{x})) * scaled_bessel(1, x));
  }
};

struct ScaledBessel1 {
  template <class T>
  T operator()(T x) const {
    return static_cast<T>(scaled_bessel(1, x));
  }
};

struct InverseErf {
  template <class T>
  T operator()(T x) const {
    return static_cast<T>(inverse_erf(x));
  }
};

struct ScaledErfc {
  template <class T>
  T operator()(T x) const {
    return static_cast<T>(scaled_erfc(x));
  }
};

struct LogNormalDistribution {
  template <class T>
  T operator()(T x) const {
    return static_cast<T>(log_normal_distribution(x));
  }
};

struct NormalQuantile {
  template <class T>
  T operator()(T x) const {
    return static_cast<T>(normal_quantile(x));
  }
};

struct LogGamma {
  template <class T>
  T operator()(T x) const {
    return static_cast<T>(log_gamma(x));
  }
};

struct Psi {
  template <class T>
  T operator()(T x) const {
    return static_cast<T>(psi(x));
  }
};

}  // namespace hr::element
