#include "datapipes/formats/file_names.h"

#include <algorithm>
#include <array>

#include "base/url.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/path.h"
#include "datapipes/transforms/image.h"

namespace hr {
namespace {

constexpr auto kCompressed = std::to_array<std::string_view>({"gz", "zst", "zstd", "xz", "bz2"});
constexpr auto kAudio =
    std::to_array<std::string_view>({"wav", "flac", "ogg", "oga", "opus", "mp3"});
constexpr auto kOtherMedia =
    std::to_array<std::string_view>({"mp4", "mkv", "webm", "avi", "mov", "m4a", "aac", "dcm"});

}  // namespace

std::string_view without_compression(std::string_view path) {
  return std::ranges::count(kCompressed, extension_of(path)) > 0 ? without_extension(path) : path;
}

std::string_view without_extension(std::string_view path) {
  return base_name(path).find('.') == std::string_view::npos ? path
                                                             : path.substr(0, path.rfind('.'));
}

std::string content_extension(std::string_view path) {
  return extension_of(without_compression(without_query(path)));
}

std::string_view folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : path.substr(0, std::max<std::size_t>(slash, 1));
}

bool is_media_name(std::string_view path) {
  const std::string extension = extension_of(path);
  return is_image_extension(extension) || std::ranges::count(kAudio, extension) > 0 ||
         std::ranges::count(kOtherMedia, extension) > 0;
}

std::string field_for(std::string_view path) {
  std::string extension = extension_of(path);
  if (is_image_extension(extension)) {
    return "image";
  }
  if (std::ranges::count(kAudio, extension) > 0) {
    return "audio";
  }
  return extension.empty() ? "file" : extension;
}

bool reaches_in(const std::string& root, const std::string& name) {
  static constexpr auto kRemote = std::to_array<std::string_view>(
      {"http", "https", "s3", "s3a", "gs", "gcs", "az", "abfs", "abfss", "hf"});
  if (!is_url(root) || !is_url(name)) {
    return is_url(root) && name.starts_with('/');
  }
  const std::string scheme = lower_case(scheme_of(name));
  return scheme != lower_case(scheme_of(root)) && std::ranges::count(kRemote, scheme) == 0;
}

}  // namespace hr
