/// The two 16-bit floats. They only store: arithmetic is done in float.
#pragma once

#include <bit>
#include <cstdint>

namespace hr {

/// Both round to the nearest, and a tie to the even neighbour.
struct Float16 {
  Float16() = default;
  explicit Float16(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = word & 0x7fffffffU;
    std::uint32_t result = 0x7c00;
    if (magnitude > 0x7f800000U) {
      result = 0x7e00U | ((magnitude >> 13) & 0x3ffU);
    } else if (magnitude < 0x38800000U) {
      // Beside one half, a float's last place is that of a denormal here, so the sum rounds it.
      result = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3f000000U;
    } else if (magnitude < 0x47800000U) {
      result = (magnitude - 0x38000000U + 0xfffU + ((magnitude >> 13) & 1U)) >> 13;
    }
    bits = static_cast<std::uint16_t>(result | ((word >> 16) & 0x8000U));
  }

  operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    const std::uint32_t word =
        magnitude < 0x400U ? std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F)
                           : (magnitude << 13) + (magnitude >= 0x7c00U ? 0x70000000U : 0x38000000U);
    return std::bit_cast<float>(word | ((bits & 0x8000U) << 16));
  }

  std::uint16_t bits;
};

struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t rounded = (word + 0x7fffU + ((word >> 16) & 1U)) >> 16;
    bits = static_cast<std::uint16_t>((word & 0x7fffffffU) > 0x7f800000U ? 0x7fc0U : rounded);
  }

  operator float() const { return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16); }

  std::uint16_t bits;
};

}  // namespace hr
