/// The bits of float16 and bfloat16. Narrowing rounds to the nearest, and halves to the even.
#pragma once

#include <bit>
#include <cstdint>

namespace hr::pixels {

inline std::uint16_t to_float16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t size = bits & 0x7fffffffU;
  std::uint32_t half = 0;
  if (size > 0x7f800000U) {
    half = 0x7e00U;
  } else if (size >= std::bit_cast<std::uint32_t>(65520.0F)) {
    half = 0x7c00U;
  } else if (size >= std::bit_cast<std::uint32_t>(0x1p-14F)) {
    half = (size - (112U << 23) + 0xfffU + (size >> 13 & 1U)) >> 13;
  } else {
    // The last bit of 0.5 is worth 2^-24, as a subnormal's is, so the sum does the rounding.
    half = std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5F) & 0x7ffU;
  }
  return static_cast<std::uint16_t>((bits >> 16 & 0x8000U) | half);
}

inline float from_float16(std::uint16_t half) {
  const std::uint32_t size = half & 0x7fffU;
  const std::uint32_t bias = size >= 0x7c00U ? 224U : 112U;
  const float value = size < 0x400U ? static_cast<float>(size) * 0x1p-24F
                                    : std::bit_cast<float>((size << 13) + (bias << 23));
  return (half & 0x8000U) != 0 ? -value : value;
}

inline std::uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
  return static_cast<std::uint16_t>(is_nan ? 0x7fc0U : (bits + 0x7fffU + (bits >> 16 & 1U)) >> 16);
}

inline float from_bfloat16(std::uint16_t half) {
  return std::bit_cast<float>(std::uint32_t{half} << 16);
}

}  // namespace hr::pixels
