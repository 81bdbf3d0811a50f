/// JPEG, through libjpeg-turbo.
#pragma once

#include "datapipes/codecs/image_reader.h"

namespace hr::image {

/// Its `read` decodes the blocks that the region needs, and stops after its last row.
std::unique_ptr<ImageReader> open_jpeg(const Encoded& file);

/// Gives `keeper` the whole seek table of a JPEG, without making pixels. It gives none
/// for a file that cannot have one. Throws DataError if the header or the coded data is damaged.
void learn_seek_table(const Encoded& file, SeekKeeper& keeper);

}  // namespace hr::image
