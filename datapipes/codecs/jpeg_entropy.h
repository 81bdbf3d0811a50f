/// A faster Huffman decoder for baseline JPEG, which takes the place of libjpeg's inside a
/// decompressor. It gives the same coefficients, and steps over blocks that nobody wants.
#pragma once

#include "datapipes/codecs/libjpeg.h"

namespace hr::image {

/// Call it after `jpeg_start_decompress` and `jpeg_crop_scanline`, with the first column that the
/// latter chose, and before any row is read. The source must be whole in memory, and the thread
/// must finish with this image before it starts another.
///
/// Returns false, having changed nothing, for a file that is progressive or arithmetic-coded, has
/// several scans, or whose restart markers are out of order.
bool use_fast_entropy_decoder(jpeg_decompress_struct& info, JDIMENSION first_column);

}  // namespace hr::image
