/// EXIF's orientation, from 1 to 8: reading it, and turning pixels by it.
#pragma once

#include <string_view>

#include "datapipes/codecs/pixels.h"
#include "tensor_engine/core/tensor.h"

namespace hr::image {

/// 1 unless `exif` states another. Damage in it is no reason to refuse the pixels.
int exif_orientation(std::string_view exif);

Size upright_size(Size stored, int orientation);

/// Where a region of the upright image lies in the stored one.
Rect stored_region(const Rect& region, Size stored, int orientation);

/// Of contiguous [H, W, C] pixels.
Tensor upright(const Tensor& pixels, int orientation);

}  // namespace hr::image
