/// Pixels as a file stores them, and their way to RGBA.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "datapipes/codecs/image_header.h"
#include "tensor_engine/core/tensor.h"

namespace hr::image {

using Rgba = std::array<std::uint8_t, kPixelBytes>;

struct Raster {
  /// Contiguous [H, W, C].
  Tensor pixels;
  Color color = Color::rgb;
  /// Whether the channel after those of `color` is alpha, and whether they are multiplied by it.
  bool alpha = false;
  bool premultiplied = false;
  /// The colours of a palette, for each of the 256 indices.
  std::vector<Rgba> palette;
};

/// [H, W, C] zeros, which take no memory until they are written: a header may lie.
Tensor blank_pixels(Size size, int channels, DType dtype);

/// Gives `sink` a region of a uint8 or uint16 raster.
void send_rows(const Raster& raster, const Rect& region, RowSink& sink);

/// The first `channels` bytes of the pixels that `read` gives its sink, as [H, W, C].
Tensor collect_rows(Size size, int channels, const std::function<void(RowSink&)>& read);

/// Spreads `count` samples of 1, 2 or 4 bits, the first in the top bits, over a byte each.
/// With `stretch`, the largest becomes 255.
void unpack_bits(const std::uint8_t* packed, int bits, std::size_t count, bool stretch,
                 std::uint8_t* target);

/// As Pillow does it, without a colour profile. `white` is 255 less the black ink.
inline std::uint8_t without_ink(unsigned ink, unsigned white) {
  return static_cast<std::uint8_t>(white - (ink * white + 127) / 255);
}

}  // namespace hr::image
