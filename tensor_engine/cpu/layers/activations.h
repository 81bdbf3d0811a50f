/// The activation functions and their gradients, each in one pass.
#pragma once

#include <cstdint>

#include "tensor_engine/cpu/map.h"

namespace hr::cpu {

/// Each with the meaning of its settings.
enum class Activation : std::uint8_t {
  leaky_relu,  // a is the slope below 0
  elu,         // `a * expm1(c * x)` below 0, and `b * x` above
  gelu,
  gelu_tanh,
  silu,
  mish,
  hardtanh,  // from a to b
  hardswish,
  hardsigmoid,
  softplus,    // a is beta and b the threshold
  softshrink,  // by a
  hardshrink,  // within a
  threshold,   // b where x is a or less
};
inline constexpr int kActivationCount = 13;

/// SELU's slope above 0, and how far below 0 it reaches (Klambauer and others, 2017).
inline constexpr double kSeluSlope = 1.0507009873554804934;
inline constexpr double kSeluFloor = 1.6732632423543772848 * kSeluSlope;

struct ActivationSettings {
  double a = 0;
  double b = 0;
  double c = 0;
};

/// For float32 or float64. The loop takes x, or for the `gradient` that of the result and then x.
/// `settings` must outlive it.
Loop activation_loop(Activation kind, bool gradient, DType dtype, ActivationSettings& settings);

}  // namespace hr::cpu
