/// JPEG, through libjpeg-turbo.
#pragma once

#include "datapipes/codecs/image_reader.h"

namespace hr::image {

/// Its `read` decodes the blocks that the region needs, and stops after its last row.
std::unique_ptr<ImageReader> open_jpeg(const Encoded& file);

}  // namespace hr::image
