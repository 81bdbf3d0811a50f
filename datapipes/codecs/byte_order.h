/// Numbers and parts of a file's header. Nothing here reads past the end of the file.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace hr {

inline std::string_view as_text(std::span<const std::uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// `substr`, but empty past the end.
inline std::string_view part_of(std::string_view bytes, std::uint64_t offset,
                                std::uint64_t length = std::string_view::npos) {
  return bytes.substr(std::min<std::uint64_t>(offset, bytes.size()), length);
}

/// The unsigned number in up to four bytes, or 0 if they are not all there.
inline std::uint32_t number_at(std::string_view bytes, std::uint64_t offset, std::size_t width,
                               bool big_endian) {
  const std::string_view digits = part_of(bytes, offset, width);
  std::uint32_t number = 0;
  for (std::size_t i = 0; digits.size() == width && i < width; ++i) {
    number = number << 8 | static_cast<std::uint8_t>(digits[big_endian ? i : width - 1 - i]);
  }
  return number;
}

inline std::uint32_t little_at(std::string_view bytes, std::uint64_t offset, std::size_t width) {
  return number_at(bytes, offset, width, false);
}

inline std::uint32_t big_at(std::string_view bytes, std::uint64_t offset, std::size_t width) {
  return number_at(bytes, offset, width, true);
}

/// Where the first chunk called `tag` starts in a RIFF file, such as WAV or WebP, or npos.
inline std::size_t find_riff_chunk(std::string_view file, std::string_view tag) {
  const bool big_endian = file.starts_with("RIFX");
  for (std::size_t at = 12; at + 8 <= file.size();) {
    if (file.substr(at, 4) == tag) {
      return at;
    }
    const std::size_t size = number_at(file, at + 4, 4, big_endian);
    at += 8 + size + size % 2;
  }
  return std::string_view::npos;
}

}  // namespace hr
