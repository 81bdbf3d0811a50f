/// Operations on an image in either form. On a lazy image they are recorded where its recipe has
/// room for them, and otherwise it is rendered first. The pixels are the same either way.
/// Each throws TypeError for a value that it cannot work on.
#pragma once

#include <optional>
#include <span>

#include "datapipes/codecs/pixels.h"
#include "datapipes/transforms/taps.h"
#include "value/value.h"

namespace hr::image {

/// A change of geometry: each of these that is set, in this order.
struct Placement {
  /// It may stick out of the image, which is then padded with zeros.
  std::optional<Rect> crop;
  std::optional<Size> resize;
  Filter filter;
  bool flip = false;
};

Size size_of(const Value& image);

Value placed(Value image, const Placement& placement);

/// uint8 becomes float32 in [0, 1]; other tensors stay as they are.
Value as_floats(Value image);

Value normalized(const Value& image, std::span<const float> mean, std::span<const float> deviation);

}  // namespace hr::image
