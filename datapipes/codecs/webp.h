/// WebP, through libwebp.
#pragma once

#include "datapipes/codecs/image_reader.h"

namespace hr::image {

/// An animation is its first frame.
std::unique_ptr<ImageReader> open_webp(const Encoded& file);

}  // namespace hr::image
