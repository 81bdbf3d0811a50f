/// PNG, through libspng. The contracts are those of image_codec.h.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "datapipes/codecs/pixels.h"

namespace hr::image {

Size png_size(std::span<const std::uint8_t> bytes, std::string_view name);

/// Alpha is dropped, and 16-bit samples keep their upper byte.
void decode_png(std::span<const std::uint8_t> bytes, std::string_view name, const Rect& region,
                RowSink& sink);

}  // namespace hr::image
