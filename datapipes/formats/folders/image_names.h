/// Which files an image folder takes, by their names.
#pragma once

#include <array>
#include <string_view>

namespace hr {

inline constexpr std::array<std::string_view, 9> kImageFolderExtensions = {
    "jpg", "jpeg", "png", "ppm", "bmp", "pgm", "tif", "tiff", "webp"};

bool has_image_extension(std::string_view path);

/// Whether a part of the relative `path` starts with a dot.
bool is_hidden(std::string_view path);

}  // namespace hr
