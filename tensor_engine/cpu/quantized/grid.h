/// The real numbers that the integers of a quantized tensor stand for.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

namespace hr::cpu {

/// The integer q means `(q - zero) * scale`.
struct Grid {
  float scale = 1;
  std::int32_t zero = 0;
};

/// What an activation such as ReLU does. A NaN stays.
struct Bounds {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  float operator()(float value) const {
    value = value < low ? low : value;
    return value > high ? high : value;
  }
};

/// Finds the nearest integer of a grid, the even one of two, within bounds. A NaN gets the least.
class Rounding {
 public:
  explicit Rounding(Grid grid, Bounds bounds = {}, std::int32_t least = 0)
      : inverse_(1 / grid.scale), zero_(grid.zero) {
    const auto first = static_cast<float>(least - zero_);
    const Bounds representable{first, first + 255};
    low_ = representable(bounds.low * inverse_);
    high_ = representable(bounds.high * inverse_);
  }

  std::int32_t operator()(float value) const {
    value *= inverse_;
    value = value > low_ ? value : low_;
    value = value < high_ ? value : high_;
    // Floats of this size are the integers, so the sum rounds, and its low bits are the result.
    constexpr float kShift = 0x1.8p23F;
    return std::bit_cast<std::int32_t>(value + kShift) - std::bit_cast<std::int32_t>(kShift) +
           zero_;
  }

 private:
  float inverse_;
  std::int32_t zero_;
  float low_;
  float high_;
};

}  // namespace hr::cpu
