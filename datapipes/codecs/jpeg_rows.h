/// Puts our own entropy decoder inside one of libjpeg's decompressors, which still does the
/// inverse DCT, the upsampling and the colours.
#pragma once

#include <cstddef>

#include "datapipes/codecs/jpeg_entropy.h"
#include "datapipes/codecs/libjpeg.h"

namespace hr::image {

/// Whether the file whose header has been read is sequential and Huffman-coded, in one scan of
/// 8 bits, and the library is one whose insides are known.
bool suits_own_decoder(jpeg_decompress_struct& info);

/// Call it after `jpeg_start_decompress` and `jpeg_crop_scanline`, with the first column that the
/// latter chose and the row after the last that will be read, and before any is. The source must
/// be whole in memory, and the thread must finish with this image before it starts another.
///
/// Returns null, having changed nothing, unless the file suits and has its restart markers in
/// order.
EntropyDecoder* use_own_decoder(jpeg_decompress_struct& info, JDIMENSION first_column,
                                JDIMENSION end_row);

}  // namespace hr::image
