#include "datapipes/codecs/recognize.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/codecs/byte_order.h"
#include "datapipes/codecs/mp3_frames.h"

namespace hr {
namespace {

using namespace std::string_view_literals;
using enum MediaFormat;

/// In the order of MediaFormat.
constexpr auto kNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"JPEG", "jpg"},
    {"PNG", "png"},
    {"WebP", "webp"},
    {"TIFF", "tif"},
    {"BMP", "bmp"},
    {"PBM", "pbm"},
    {"PGM", "pgm"},
    {"PPM", "ppm"},
    {"WAV", "wav"},
    {"FLAC", "flac"},
    {"Ogg", "ogg"},
    {"MP3", "mp3"},
});

template <class Format>
struct Signature {
  std::size_t offset;
  std::string_view magic;
  Format format;

  bool is_in(std::string_view head) const { return part_of(head, offset).starts_with(magic); }
};

constexpr auto kSupported = std::to_array<Signature<MediaFormat>>({
    {0, "\xFF\xD8", jpeg},
    {0, "\x89PNG", png},
    {8, "WEBP", webp},
    {8, "WAVE", wav},
    {0, "II*\0"sv, tiff},
    {0, "MM\0*"sv, tiff},
    {0, "II+\0"sv, tiff},
    {0, "MM\0+"sv, tiff},
    {0, "BM", bmp},
    {0, "P1", pbm},
    {0, "P4", pbm},
    {0, "P2", pgm},
    {0, "P5", pgm},
    {0, "P3", ppm},
    {0, "P6", ppm},
    {0, "fLaC", flac},
    {0, "OggS", ogg},
});

constexpr auto kUnsupported = std::to_array<Signature<std::string_view>>({
    {0, "GIF8", "GIF"},
    {4, "ftypavi", "AVIF"},
    {4, "ftyphei", "HEIF"},
    {4, "ftypmif1", "HEIF"},
    {4, "ftyp", "MP4"},
    {4, "jP  ", "JPEG 2000"},
    {0, "\xFF\x4F\xFF\x51", "JPEG 2000"},
    {4, "JXL ", "JPEG XL"},
    {0, "\xFF\x0A", "JPEG XL"},
    {8, "AIF", "AIFF"},
    {0, "NIST_1A", "SPHERE"},
    {0, "\x1A\x45\xDF\xA3", "Matroska"},
});

/// White space and comments, then a width and a height.
bool has_pnm_size(std::string_view head) {
  constexpr std::string_view kSpace = " \t\n\v\f\r";
  head.remove_prefix(2);
  for (int number = 0; number < 2; ++number) {
    const std::size_t before = head.size();
    head = part_of(head, head.find_first_not_of(kSpace));
    while (head.starts_with('#')) {
      head = part_of(head, head.find_first_not_of(kSpace, head.find_first_of("\r\n")));
    }
    const std::size_t digits = head.find_first_not_of("0123456789");
    if (head.size() == before || digits == 0 || digits > 7) {
      return false;
    }
    head.remove_prefix(digits);
  }
  // "P1 10 20" may be anybody's text, but Netpbm's writers all end a line within the header.
  return head.find_first_of("\r\n") < 8 ||
         (head.starts_with(" 255 ") || head.starts_with(" 65535 "));
}

/// Whether what follows the signature agrees with it.
bool is_clearly(MediaFormat format, std::string_view head) {
  switch (format) {
    case jpeg: {
      const std::uint32_t marker = big_at(head, 2, 2);
      const bool is_table = marker == 0xFFDB || marker == 0xFFC4 || marker == 0xFFDD;
      return is_table || (marker >= 0xFFC0 && marker <= 0xFFC2) ||
             (marker >= 0xFFE0 && marker <= 0xFFEF) || marker == 0xFFFE;
    }
    case png:
      return head.starts_with("\x89PNG\r\n\x1A\n");
    case webp:
      return head.starts_with("RIFF");
    case wav:
      return head.starts_with("RIFF") || head.starts_with("RIFX") || head.starts_with("RF64");
    case tiff:
      return number_at(head, 4, 4, head[0] == 'M') >= 8;
    case bmp: {
      const std::uint32_t size = little_at(head, 14, 4);
      return size >= 12 && size <= 124 && little_at(head, size == 12 ? 22 : 26, 2) == 1;
    }
    case pbm:
    case pgm:
    case ppm:
      return has_pnm_size(head);
    case flac:
      // The first block is always the 34 bytes of STREAMINFO.
      return head.starts_with("ID3") || big_at(head, 5, 3) == 34;
    case ogg: {
      // A video's first stream is another.
      const std::string_view packet = part_of(head, 27 + little_at(head, 26, 1));
      return packet.starts_with("\x01vorbis") || packet.starts_with("OpusHead");
    }
    case mp3:
      return audio::id3_bytes(head) > 0 || audio::starts_with_mp3_frames(head);
  }
  return false;
}

}  // namespace

std::string_view name_of(MediaFormat format) {
  return kNames.at(static_cast<std::size_t>(format)).first;
}

std::string_view usual_extension(MediaFormat format) {
  return kNames.at(static_cast<std::size_t>(format)).second;
}

std::optional<MediaFormat> format_by_signature(std::string_view head) {
  for (const auto& signature : kSupported) {
    if (signature.is_in(head)) {
      return signature.format;
    }
  }
  if (const std::size_t tag = audio::id3_bytes(head); tag > 0) {
    return part_of(head, tag).starts_with("fLaC") ? flac : mp3;
  }
  return audio::mp3_frame_at(head) ? std::optional(mp3) : std::nullopt;
}

std::optional<MediaFormat> recognize(std::span<const std::uint8_t> head) {
  const std::string_view text = as_text(head).substr(0, kRecognizeBytes);
  const std::optional<MediaFormat> format = format_by_signature(text);
  return format && is_clearly(*format, text) ? format : std::nullopt;
}

void throw_unrecognized(std::string_view bytes, std::string_view name, std::string_view expected) {
  if (bytes.empty()) {
    throw DataError(fmt::format("{} is empty, and should be {}", quote(name), expected));
  }
  const auto* other =
      std::ranges::find_if(kUnsupported, [&](const auto& known) { return known.is_in(bytes); });
  const std::optional<MediaFormat> format = format_by_signature(bytes);
  if (format || other != kUnsupported.end()) {
    throw DataError(fmt::format("{} is in the {} format, and only {} can be decoded here",
                                quote(name), format ? name_of(*format) : other->format, expected));
  }
  throw DataError(fmt::format("{} is not {}: it starts with {}", quote(name), expected,
                              quote(bytes.substr(0, 16))));
}

}  // namespace hr
