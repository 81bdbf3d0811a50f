#include "datapipes/codecs/image_codec.h"

#include <fmt/core.h>

#include <array>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/codecs/jpeg.h"
#include "datapipes/codecs/png.h"

namespace hr::image {
namespace {

using namespace std::string_view_literals;

enum class Format : std::uint8_t { jpeg, png };

struct Signature {
  std::size_t offset;
  std::string_view magic;
  std::string_view format;
};

constexpr std::array<Signature, 19> kUnsupported{{
    {0, "GIF8", "GIF"},
    {8, "WEBP", "WebP"},
    {0, "BM", "BMP"},
    {0, "II*\0"sv, "TIFF"},
    {0, "MM\0*"sv, "TIFF"},
    {0, "II+\0"sv, "TIFF"},
    {4, "ftypavi", "AVIF"},
    {4, "ftyphei", "HEIF"},
    {4, "ftypmif1", "HEIF"},
    {4, "jP  ", "JPEG 2000"},
    {0, "\xFF\x4F\xFF\x51", "JPEG 2000"},
    {4, "JXL ", "JPEG XL"},
    {0, "\xFF\x0A", "JPEG XL"},
    {0, "P1", "PBM"},
    {0, "P4", "PBM"},
    {0, "P2", "PGM"},
    {0, "P5", "PGM"},
    {0, "P3", "PPM"},
    {0, "P6", "PPM"},
}};

Format format_of(std::span<const std::uint8_t> bytes, std::string_view name) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (text.starts_with("\xFF\xD8")) {
    return Format::jpeg;
  }
  if (text.starts_with("\x89PNG")) {
    return Format::png;
  }
  if (text.empty()) {
    throw DataError(quote(name) + " is empty, and an image was expected");
  }
  for (const auto& [offset, magic, format] : kUnsupported) {
    if (text.size() > offset && text.substr(offset).starts_with(magic)) {
      throw DataError(fmt::format("{} is in the {} format; only JPEG and PNG can be decoded",
                                  quote(name), format));
    }
  }
  throw DataError(fmt::format("{} is not a JPEG or PNG image: it starts with {}", quote(name),
                              quote(text.substr(0, 16))));
}

}  // namespace

Size read_size(std::span<const std::uint8_t> bytes, std::string_view name) {
  const Size size =
      format_of(bytes, name) == Format::jpeg ? jpeg_size(bytes, name) : png_size(bytes, name);
  if (static_cast<std::uint64_t>(size.height * size.width) > limits().image_pixels) {
    throw DataError(fmt::format("{} is {} by {} pixels; the limit is {} pixels in all", quote(name),
                                size.width, size.height, with_commas(limits().image_pixels)));
  }
  return size;
}

void decode(std::span<const std::uint8_t> bytes, std::string_view name, const Rect& region,
            RowSink& sink) {
  if (format_of(bytes, name) == Format::jpeg) {
    decode_jpeg(bytes, name, region, sink);
  } else {
    decode_png(bytes, name, region, sink);
  }
}

}  // namespace hr::image
