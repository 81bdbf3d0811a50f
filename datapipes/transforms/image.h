/// Images that stay encoded until their pixels are needed.
#pragma once

#include <string>
#include <string_view>

#include "datapipes/codecs/options.h"
#include "value/value.h"

namespace hr {

/// The [C, H, W] pixels of `encoded`: the bytes of an image, or a lazy object that lowers to them.
/// Errors in it are reported as `name`'s.
///
/// RGB and grey are a LazyTensor, which reads its source once, when first needed. Transforms record
/// themselves on it, and rendering does them all in one pass. Other modes are decoded at once.
Value lazy_image(Value encoded, std::string name, const ImageOptions& options = {});

/// Whether `lazy_image` gives a LazyTensor in this mode.
bool stays_lazy(ImageMode mode);

/// torchvision's name, "GRAY", or "P".
std::string_view name_of(ImageMode mode);

/// The options that are not the default, as Python's keywords, or "".
std::string describe(const ImageOptions& options);

/// Whether files that end in this ("jpg", without the dot) are images. That includes formats
/// which cannot be decoded, so that they are refused by name and do not pass as bytes.
bool is_image_extension(std::string_view lowercase_extension);

}  // namespace hr
