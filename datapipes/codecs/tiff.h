/// TIFF and BigTIFF, through libtiff.
#pragma once

#include "datapipes/codecs/image_reader.h"

namespace hr::image {

/// A file of several pages is its first.
std::unique_ptr<ImageReader> open_tiff(const Encoded& file);

}  // namespace hr::image
