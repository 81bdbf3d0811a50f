/// Netpbm's PBM, PGM and PPM, as bytes or as text.
#pragma once

#include "datapipes/codecs/image_reader.h"

namespace hr::image {

/// Samples are stretched from the largest that the header states to 255, or past that to 65535.
std::unique_ptr<ImageReader> open_pnm(const Encoded& file);

}  // namespace hr::image
