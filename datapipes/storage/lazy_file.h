/// A look behind `lazy_bytes` that copies nothing.
#pragma once

#include "value/value.h"

namespace hr {

struct File;

/// Null unless `value` came from `lazy_bytes` or `lazy_stream`. It lives as long as `value`.
const File* file_behind(const Value& value);

}  // namespace hr
