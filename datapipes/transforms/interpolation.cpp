#include "datapipes/transforms/interpolation.h"

#include <array>

namespace hr::transforms {

std::string_view name_of(InterpolationMode mode) {
  static constexpr std::array<std::string_view, kInterpolationModeCount> kNames{
      "nearest", "nearest-exact", "bilinear", "bicubic", "box", "hamming", "lanczos"};
  return kNames.at(static_cast<std::size_t>(mode));
}

}  // namespace hr::transforms
