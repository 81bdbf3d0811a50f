#include "datapipes/transforms/image.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "datapipes/codecs/image_codec.h"
#include "datapipes/transforms/lazy_image.h"

namespace hr {

Value lazy_image(Value encoded, std::string name, const ImageOptions& options) {
  if (stays_lazy(options.mode)) {
    return image::LazyImage(std::move(encoded), std::move(name), options).value();
  }
  return image::decode(lowered(std::move(encoded)).as_bytes().span(), name, options);
}

bool stays_lazy(ImageMode mode) {
  return mode == ImageMode::rgb || mode == ImageMode::gray;
}

std::string_view name_of(ImageMode mode) {
  static constexpr std::array<std::string_view, 6> kNames{"UNCHANGED", "GRAY",      "GRAY_ALPHA",
                                                          "RGB",       "RGB_ALPHA", "P"};
  return kNames.at(static_cast<std::size_t>(mode));
}

std::string describe(const ImageOptions& options) {
  std::vector<std::string> parts;
  if (options.mode != ImageMode::rgb) {
    parts.push_back(fmt::format("mode='{}'", name_of(options.mode)));
  }
  if (options.apply_exif_orientation) {
    parts.emplace_back("apply_exif_orientation=True");
  }
  if (options.allow_truncated) {
    parts.emplace_back("allow_truncated=True");
  }
  if (options.fast) {
    parts.emplace_back("fast=True");
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

bool is_image_extension(std::string_view lowercase_extension) {
  static constexpr std::array<std::string_view, 18> kExtensions{
      "jpg",  "jpeg", "jpe",  "jfif", "png", "bmp", "gif", "webp", "tif",
      "tiff", "avif", "heic", "jp2",  "jxl", "pbm", "pgm", "ppm",  "pnm"};
  return std::ranges::find(kExtensions, lowercase_extension) != kExtensions.end();
}

}  // namespace hr
