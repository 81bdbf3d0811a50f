/// JPEG, through libjpeg-turbo. The contracts are those of image_codec.h.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "datapipes/codecs/pixels.h"

namespace hr::image {

Size jpeg_size(std::span<const std::uint8_t> bytes, std::string_view name);

/// Decodes the blocks that `region` needs, and stops after its last row.
void decode_jpeg(std::span<const std::uint8_t> bytes, std::string_view name, const Rect& region,
                 RowSink& sink);

}  // namespace hr::image
