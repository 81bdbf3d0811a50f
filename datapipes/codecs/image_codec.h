/// Decodes images of any supported format, which it tells by their content.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "datapipes/codecs/options.h"
#include "datapipes/codecs/pixels.h"
#include "tensor_engine/core/tensor.h"

namespace hr::image {

/// Reads the header only. Throws a DataError that starts with `name` unless the bytes begin a
/// supported image of at most limits().image_pixels.
Size read_size(std::span<const std::uint8_t> bytes, std::string_view name);

/// Gives `sink` the RGB pixels of `region`, which must lie inside what `read_size` returned.
/// They equal those of the whole image. A truncated file is a DataError wherever `region` is.
void decode(std::span<const std::uint8_t> bytes, std::string_view name, const Rect& region,
            RowSink& sink);

/// The whole image, as a contiguous [C, H, W] tensor.
Tensor decode(std::span<const std::uint8_t> bytes, std::string_view name,
              const ImageOptions& options);

}  // namespace hr::image
