/// Windows and OS/2 bitmaps.
#pragma once

#include "datapipes/codecs/image_reader.h"

namespace hr::image {

std::unique_ptr<ImageReader> open_bmp(const Encoded& file);

}  // namespace hr::image
