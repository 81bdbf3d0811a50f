/// Pixels as a PNG file. The image codecs and the engine's summaries share it.
#pragma once

#include <cstdint>
#include <span>

#include "base/buffer.h"

namespace hr {

/// `pixels` is [height, width, channels] without gaps, and not empty: grey, grey and alpha, RGB or
/// RGBA. Throws DataError for a size that the format cannot hold.
Buffer write_png(std::span<const std::uint8_t> pixels, std::int64_t height, std::int64_t width);

}  // namespace hr
