/// Loads a local index without copying a large one.
#pragma once

#include <optional>
#include <string>

#include "base/buffer.h"

namespace hr {

/// The content of the regular file at `path`, aligned to 8 bytes and memory-mapped unless it is
/// small. Nothing if it cannot be opened or read.
std::optional<Buffer> local_bytes(const std::string& path);

/// The same for a file that another machine may replace. On a network's file system it is never
/// mapped, since the mapping would then fault.
std::optional<Buffer> replaceable_bytes(const std::string& path);

}  // namespace hr
