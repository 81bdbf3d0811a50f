/// What an image's header says.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "datapipes/codecs/pixels.h"
#include "datapipes/codecs/recognize.h"
#include "tensor_engine/core/dtype.h"

namespace hr::image {

/// What the channels stand for. Alpha, or others that mean nothing to us, may follow them.
enum class Color : std::uint8_t { gray, palette, rgb, cmyk };

struct Header {
  MediaFormat format{};
  /// As stored, before any orientation.
  Size size;
  Color color = Color::rgb;
  /// Those of ImageMode::unchanged.
  int channels = 3;
  DType dtype = DType::uint8;
  /// Whether it has an alpha channel, or transparent colours.
  bool transparent = false;
  /// EXIF's, from 1 (upright, or none given) to 8. From 5 on, height and width change places.
  int orientation = 1;
};

/// Decodes no pixel. Throws a DataError that starts with `name` unless the bytes begin a supported
/// image of at most limits().image_pixels.
Header read_header(std::span<const std::uint8_t> bytes, std::string_view name);

}  // namespace hr::image
