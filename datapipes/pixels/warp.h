/// Rotations and other affine maps, with the arguments of torchvision's `rotate` and `affine`.
/// See rules.h. They take [..., H, W], and no images at all too: of any dtype but complex when
/// sampling the nearest pixel, and otherwise uint8 or any float type.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "datapipes/codecs/pixels.h"
#include "datapipes/pixels/rules.h"
#include "tensor_engine/core/tensor.h"

namespace hr::pixels {

/// torchvision has no bicubic warp of tensors. Here it is `grid_sample`'s, and uint8 is clipped.
enum class Sampling : std::uint8_t { nearest, bilinear, bicubic };

/// x, then y.
using Point = std::array<double, 2>;

/// Angles are in degrees. A centre counts from the top left corner, and is the middle if absent.
struct Affine {
  double angle = 0;  ///< clockwise
  Point translate{0, 0};
  double scale = 1;
  Point shear{0, 0};
  std::optional<Point> center;
};

struct Rotation {
  double angle = 0;     ///< anticlockwise
  bool expand = false;  ///< makes the result large enough for the whole image
  std::optional<Point> center;
};

Tensor affine(const Tensor& image, const Affine& map, Sampling sampling, Fill fill, Rules rules);

/// Throws DataError if the result would have more pixels than the limit image_pixels.
Tensor rotate(const Tensor& image, const Rotation& rotation, Sampling sampling, Fill fill,
              Rules rules);

/// The size of what `rotate` gives.
image::Size rotated_size(image::Size size, const Rotation& rotation, Rules rules);

}  // namespace hr::pixels
