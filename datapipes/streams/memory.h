/// Between streams and bytes in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "datapipes/streams/stream.h"

namespace hr {

/// Gives `bytes`, and then `rest` if there is one.
std::unique_ptr<Stream> memory_stream(Buffer bytes, std::unique_ptr<Stream> rest = nullptr);

/// The next `count` bytes, or as many as there are.
Buffer read_up_to(Stream& stream, std::size_t count);

/// All that is left. Throws DataError past the limit `member_bytes`.
Buffer read_all(Stream& stream, const std::string& subject);

/// A little-endian number of `width` bytes. Bytes past the end count as 0.
inline std::uint64_t number_at(std::string_view bytes, std::size_t at, std::size_t width) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < width && at + i < bytes.size(); ++i) {
    value |= std::uint64_t{static_cast<std::uint8_t>(bytes[at + i])} << (8 * i);
  }
  return value;
}

}  // namespace hr
