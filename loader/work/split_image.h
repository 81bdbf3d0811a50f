/// Takes the conversion to floats off a lazy image.
#pragma once

#include <optional>

#include "collate/levels.h"

namespace hr {

/// Nothing unless `value` is a lazy image that has been made float. The table has the very numbers
/// that rendering it would give.
std::optional<SplitImage> split_image(const Value& value);

}  // namespace hr
