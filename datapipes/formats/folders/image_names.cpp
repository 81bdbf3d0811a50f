#include "datapipes/formats/folders/image_names.h"

#include <algorithm>

#include "base/url.h"

namespace hr {

bool has_image_extension(std::string_view path) {
  path = path.find('?') == std::string_view::npos ? path : without_query(path);
  const std::size_t dot = path.rfind('.');
  const auto same = [](char given, char lower) { return given == lower || given == lower - ' '; };
  return dot != std::string_view::npos &&
         std::ranges::any_of(kImageFolderExtensions, [&](std::string_view extension) {
           return std::ranges::equal(path.substr(dot + 1), extension, same);
         });
}

bool is_hidden(std::string_view path) {
  return path.starts_with('.') || path.find("/.") != std::string_view::npos;
}

}  // namespace hr
