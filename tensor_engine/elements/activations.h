/// The activation functions and their gradients. cpu/layers/activations.h explains the settings.
#pragma once

#include "tensor_engine/elements/layer_math.h"

namespace hr::element {

/// `gelu_tanh` is `x * sigmoid(kGeluLinear * x + kGeluCubic * x ** 3)`.
inline constexpr double kGeluLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double kGeluCubic = 0.044715 * kGeluLinear;

template <class T>
struct Settings {
  T a;
  T b;
  T c;
};

template <class T>
struct LeakyRelu : Settings<T> {
  T value(T x) const { return pick(x > 0, x, x * this->a); }
  T gradient(T grad, T x) const { return pick(x > 0, grad, grad * this->a); }
};

template <class T>
struct Elu : Settings<T> {
  T value(T x) const { return pick(x > 0, x * this->b, math::expm1(x * this->c) * this->a); }
  T gradient(T grad, T x) const {
    return grad * pick(x > 0, this->b, math::exp(x * this->c) * (this->a * this->c));
  }
};

template <class T>
struct Gelu : Settings<T> {
  T value(T x) const { return x * math::normal_share(x); }
  T gradient(T grad, T x) const {
    return grad * (math::normal_share(x) + x * math::normal_density(x));
  }
};

/// `(1 + tanh(u)) / 2` is `sigmoid(2 u)`.
template <class T>
struct GeluTanh : Settings<T> {
  T share(T x) const { return math::sigmoid(x * (T(kGeluLinear) + T(kGeluCubic) * x * x)); }
  T value(T x) const { return x * share(x); }
  T gradient(T grad, T x) const {
    const T s = share(x);
    return grad * (s + s * (1 - s) * x * (T(kGeluLinear) + T(3 * kGeluCubic) * x * x));
  }
};

template <class T>
struct Silu : Settings<T> {
  T value(T x) const { return x * math::sigmoid(x); }
  T gradient(T grad, T x) const {
    const T s = math::sigmoid(x);
    return grad * s * (1 + x * (1 - s));
  }
};

/// With `e = exp(x)` and `n = e (e + 2)`, `tanh(log1p(e))` is `n / (n + 2)`. Past 20 that is 1.
template <class T>
struct Mish : Settings<T> {
  T power(T x) const { return math::exp(pick(x > 20, T{20}, x)); }
  T value(T x) const {
    const T e = power(x);
    const T n = e * (e + 2);
    return x * (n / (n + 2));
  }
  T gradient(T grad, T x) const {
    const T e = power(x);
    const T n = e * (e + 2);
    const T t = n / (n + 2);
    return grad * (t + x * (e / (1 + e)) * (1 - t * t));
  }
};

template <class T>
T within(T x, T low, T high) {
  return pick(x < low, low, pick(x > high, high, x));
}

template <class T>
struct Hardtanh : Settings<T> {
  T value(T x) const { return within(x, this->a, this->b); }
  T gradient(T grad, T x) const { return pick(x > this->a, pick(x < this->b, grad, T{}), T{}); }
};

template <class T>
struct Hardswish : Settings<T> {
  T value(T x) const { return x * within(x + 3, T{0}, T{6}) / 6; }
  T gradient(T grad, T x) const {
    return pick(x <= -3, T{}, pick(x >= 3, grad, grad * (x / 3 + T{0.5})));
  }
};

template <class T>
struct Hardsigmoid : Settings<T> {
  T value(T x) const { return within(x + 3, T{0}, T{6}) / 6; }
  T gradient(T grad, T x) const { return pick(std::abs(x) < 3, grad / 6, T{}); }
};

template <class T>
struct Softplus : Settings<T> {
  T value(T x) const {
    const T z = x * this->a;
    return pick(z > this->b, x,
                (pick(z > 0, z, T{}) + math::log1p(math::decay(-std::abs(z)))) / this->a);
  }
  T gradient(T grad, T x) const {
    return pick(x * this->a > this->b, grad, grad * math::sigmoid(x * this->a));
  }
};

template <class T>
struct Hardshrink : Settings<T> {
  T value(T x) const { return pick(std::abs(x) <= this->a, T{}, x); }
  T gradient(T grad, T x) const { return pick(std::abs(x) <= this->a, T{}, grad); }
};

template <class T>
struct Softshrink : Hardshrink<T> {
  T value(T x) const { return pick(std::abs(x) <= this->a, T{}, x - std::copysign(this->a, x)); }
};

template <class T>
struct Threshold : Settings<T> {
  T value(T x) const { return pick(x <= this->a, this->b, x); }
  T gradient(T grad, T x) const { return pick(x <= this->a, T{}, grad); }
};

/// A function's two sides as functors, whose last arguments are its settings.
template <template <class> class Function>
struct Activated {
  template <class T>
  T operator()(T x, T a, T b, T c) const {
    return with<T>(a, b, c).value(x);
  }

  struct Gradient {
    template <class T>
    T operator()(T grad, T x, T a, T b, T c) const {
      return with<T>(a, b, c).gradient(grad, x);
    }
  };

  template <class T>
  static Function<T> with(T a, T b, T c) {
    Function<T> function;
    function.a = a;
    function.b = b;
    function.c = c;
    return function;
  }
};

template <template <class> class... Function>
struct Activations {};

/// In the order of cpu::Activation.
using AllActivations = Activations<LeakyRelu, Elu, Gelu, GeluTanh, Silu, Mish, Hardtanh, Hardswish,
                                   Hardsigmoid, Softplus, Softshrink, Hardshrink, Threshold>;

}  // namespace hr::element
