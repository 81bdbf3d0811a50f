#include "datapipes/transforms/image.h"

#include <algorithm>
#include <array>
#include <utility>

#include "datapipes/transforms/lazy_image.h"

namespace hr {

Value lazy_image(Value encoded, std::string name, const ImageOptions& /*options*/) {
  return image::LazyImage(std::move(encoded), std::move(name)).value();
}

bool is_image_extension(std::string_view lowercase_extension) {
  static constexpr std::array<std::string_view, 17> kExtensions{
      "jpg",  "jpeg", "jpe",  "jfif", "png", "bmp", "gif", "webp", "tif",
      "tiff", "avif", "heic", "jp2",  "jxl", "pbm", "pgm", "ppm"};
  return std::ranges::find(kExtensions, lowercase_extension) != kExtensions.end();
}

}  // namespace hr
