/// Operations on an image in either form. On a lazy image they are recorded where its recipe has
/// room for them, and otherwise it is rendered first. The pixels are the same either way.
/// Each throws TypeError for a value that it cannot work on.
#pragma once

#include <span>

#include "datapipes/codecs/pixels.h"
#include "datapipes/transforms/recipe.h"
#include "datapipes/transforms/taps.h"
#include "value/value.h"

namespace hr::image {

Size size_of(const Value& image);

/// The pixels, rendered if need be: a tensor [..., H, W] in host memory that is not empty.
Tensor tensor_of(const Value& image);

DType dtype_of(const Value& image);

/// Throws DataError if `image` would have no pixel at this size, or more than the limit.
void check_size(const Value& image, Size size);

/// `region` may stick out of the image, which is then padded with zeros.
Value cropped_image(const Value& image, const Rect& region);
Value resized_image(const Value& image, Size size, const Filter& filter);
Value flipped_image(const Value& image, bool vertically);

/// `scaling` says whether, and for uint8 how, the range of the one dtype is mapped to the other's.
Value converted(Value image, DType dtype, Scaling scaling);

Value normalized(const Value& image, std::span<const float> mean, std::span<const float> deviation);

}  // namespace hr::image
