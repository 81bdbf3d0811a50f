/// What is asked of remote storage, and what comes back.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/buffer.h"

namespace hr::remote {

/// It may reach past the end of the file.
struct Range {
  std::string url;
  /// The version that the file is believed to have, or "".
  std::string version;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;

  std::uint64_t end() const { return offset + length; }
};

/// The bytes of a range, short only at the end of the file, and what the answer said of the file.
struct Piece {
  Buffer bytes;
  /// Only a server without ranges may leave it out.
  std::optional<std::uint64_t> size;
  std::string version;
  bool ranges = true;
};

}  // namespace hr::remote
