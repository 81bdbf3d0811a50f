/// PNG, through libspng.
#pragma once

#include "datapipes/codecs/image_reader.h"

namespace hr::image {

std::unique_ptr<ImageReader> open_png(const Encoded& file);

}  // namespace hr::image
