/// Files that are made once a sample: a look behind `lazy_bytes` that copies nothing, and copies
/// that allocate nothing.
#pragma once

#include "value/value.h"

namespace hr {

struct File;

/// Null unless `value` came from `lazy_bytes` or `lazy_stream`. It lives as long as `value`.
const File* file_behind(const Value& value);

/// These two take and leave the memory of its strings, as in base/recycling.h.
File spare_copy(const File& file);
void recycle(File& file) noexcept;

}  // namespace hr
