/// Images that stay encoded until their pixels are needed.
#pragma once

#include <string>
#include <string_view>

#include "value/value.h"

namespace hr {

/// A LazyTensor of uint8 [3, H, W] RGB. `encoded` is the bytes of a JPEG or PNG, or a lazy object
/// that lowers to them; it is read once, when first needed. Errors in it are reported as `name`'s.
/// Transforms record themselves on the result, and rendering does them all in one pass.
Value lazy_image(Value encoded, std::string name);

/// Whether files that end in this ("jpg", without the dot) are images. That includes formats
/// which cannot be decoded, so that they are refused by name and do not pass as bytes.
bool is_image_extension(std::string_view lowercase_extension);

}  // namespace hr
