/// The filters that a resize can use.
#pragma once

#include <cstdint>
#include <string_view>

namespace hr::transforms {

/// The numbers are part of the wire form.
enum class InterpolationMode : std::uint8_t {
  nearest,
  nearest_exact,
  bilinear,
  bicubic,
  box,
  hamming,
  lanczos,
};

inline constexpr int kInterpolationModeCount = 7;

/// torchvision's name: "bilinear", "nearest-exact".
std::string_view name_of(InterpolationMode mode);

}  // namespace hr::transforms
