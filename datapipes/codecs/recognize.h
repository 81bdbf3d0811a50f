/// Tells images and audio from all else, by their first bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace hr {

/// The formats that can be decoded. The images come first.
enum class MediaFormat : std::uint8_t {
  jpeg,
  png,
  webp,
  tiff,
  bmp,
  pbm,
  pgm,
  ppm,
  wav,
  flac,
  ogg,
  mp3,
};

inline bool is_image(MediaFormat format) {
  return format < MediaFormat::wav;
}

/// "JPEG", "WebP".
std::string_view name_of(MediaFormat format);

/// "jpg", without the dot.
std::string_view usual_extension(MediaFormat format);

/// `recognize` looks at no more than this.
inline constexpr std::size_t kRecognizeBytes = 8192;

/// The format that `head`, the start of a file, clearly has. Text and numbers that only begin
/// like one of them have none.
std::optional<MediaFormat> recognize(std::span<const std::uint8_t> head);

/// The same by the signature alone, for bytes that are meant to be an image or audio, so that its
/// decoder can say what is wrong with the rest.
std::optional<MediaFormat> format_by_signature(std::string_view head);

/// Throws a DataError that says what `bytes` are instead of `expected`: "a JPEG or PNG image".
[[noreturn]] void throw_unrecognized(std::string_view bytes, std::string_view name,
                                     std::string_view expected);

}  // namespace hr
