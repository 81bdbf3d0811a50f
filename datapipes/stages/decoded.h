/// Keeps what reading a lazy sample gave, so that later stages need not read it again.
#pragma once

#include "value/value.h"

namespace hr {

/// Whether `materialized` has anything to do.
bool has_lazy_parts(const Value& value);

/// A sample that later stages cannot tell from `lazy`, with the pixels in `read`, which is `lazy`
/// with any of its parts materialised. Files stay ranges, unless `files` is set.
Value with_decoded(Value lazy, const Value& read, bool files = false);

}  // namespace hr
