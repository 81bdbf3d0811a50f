/// Operations that only move pixels or overwrite them. See rules.h. They take [..., H, W] of any
/// dtype but complex, so masks too, and none at all.
#pragma once

#include <cstdint>

#include "datapipes/codecs/pixels.h"
#include "datapipes/pixels/rules.h"
#include "tensor_engine/core/tensor.h"

namespace hr::pixels {

enum class Border : std::uint8_t { constant, edge, reflect, symmetric };

/// Pixels to add on each side. A negative number cuts them off, before any are added.
struct Padding {
  std::int64_t left = 0;
  std::int64_t top = 0;
  std::int64_t right = 0;
  std::int64_t bottom = 0;
};

/// Only a constant border uses `fill`. A mirrored one that is wider than the image repeats, as
/// NumPy's does. Throws DataError if no pixel is left, or more than the limit image_pixels.
Tensor pad(const Tensor& image, const Padding& padding, Border border, Fill fill = {});

Tensor flip_horizontally(const Tensor& image);
Tensor flip_vertically(const Tensor& image);

/// Sets `region`, which lies inside the image, to `fill`.
Tensor erase(Tensor image, const image::Rect& region, Fill fill);

/// The same with `values`, which are float32 [C, height, width], cast to the image's dtype.
Tensor erase(Tensor image, const image::Rect& region, const Tensor& values);

}  // namespace hr::pixels
