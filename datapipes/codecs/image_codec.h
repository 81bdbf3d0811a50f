/// Decodes images of any supported format, which it tells by their content.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "datapipes/codecs/options.h"
#include "datapipes/codecs/pixels.h"
#include "datapipes/codecs/shortcuts.h"
#include "tensor_engine/core/tensor.h"

namespace hr::image {

/// Reads the header only. Throws a DataError that starts with `name` unless the bytes begin a
/// supported image of at most limits().image_pixels. The size is upright if `options` ask for that.
Size read_size(std::span<const std::uint8_t> bytes, std::string_view name,
               const ImageOptions& options = {});

struct Outline {
  Size size;
  Abilities abilities;
};

/// `read_size`, and the shortcuts that `decode` can take with these options.
Outline read_outline(std::span<const std::uint8_t> bytes, std::string_view name,
                     const ImageOptions& options = {});

/// Gives `sink` the RGBA pixels of `region`, which must lie inside what `read_size` returned.
/// They equal those of the whole image. A truncated file is a DataError wherever `region` is.
/// In a grey mode all three colours are the luma. Call it inside `with_scratch`.
void decode(std::span<const std::uint8_t> bytes, std::string_view name, const Rect& region,
            RowSink& sink, const ImageOptions& options = {}, const Shortcuts& shortcuts = {});

/// Gives `keeper` the whole seek table of an image that can have one, without making pixels.
/// Throws DataError if it is damaged.
void learn_seek_table(std::span<const std::uint8_t> bytes, std::string_view name,
                      SeekKeeper& keeper);

/// The whole image, as a contiguous [C, H, W] tensor.
Tensor decode(std::span<const std::uint8_t> bytes, std::string_view name,
              const ImageOptions& options);

}  // namespace hr::image
