/// The Castagnoli CRC, which TFRecord uses.
#pragma once

#include <cstdint>
#include <string_view>

namespace hr {

/// With the processor's instruction, where it has one.
std::uint32_t crc32c(std::string_view bytes);

/// What `crc32c` falls back on.
std::uint32_t crc32c_by_table(std::string_view bytes);

/// Rotated and offset, as a TFRecord stores it.
inline std::uint32_t masked_crc32c(std::string_view bytes) {
  const std::uint32_t crc = crc32c(bytes);
  return (crc >> 15 | crc << 17) + 0xa282ead8U;
}

}  // namespace hr
