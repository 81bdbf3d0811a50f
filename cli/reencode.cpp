#include "cli/reencode.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/samples.h"
#include "datapipes/codecs/encode.h"
#include "datapipes/codecs/image_codec.h"
#include "datapipes/codecs/image_header.h"
#include "datapipes/storage/path.h"
#include "datapipes/transforms/image.h"
#include "datapipes/transforms/tensor_ops.h"
#include "datapipes/transforms/transforms.h"

namespace hr::cli {
namespace {

MediaFormat target_format(MediaFormat source, const Reencoding& wanted) {
  const bool lossy = source == MediaFormat::jpeg || source == MediaFormat::webp;
  return wanted.format.value_or(lossy ? source : MediaFormat::png);
}

std::string renamed(const std::string& field, MediaFormat format) {
  const std::string extension = extension_of("." + field);
  return is_image_extension(extension)
             ? field.substr(0, field.size() - extension.size()).append(usual_extension(format))
             : field;
}

}  // namespace

Tensor upright_pixels(const Buffer& encoded, const std::string& name, std::int64_t edge,
                      bool alpha) {
  const image::Header header = image::read_header(encoded.span(), name);
  const bool shrinks = edge > 0 && std::min(header.size.height, header.size.width) > edge;
  const bool gray = header.color == image::Color::gray;
  alpha = alpha && header.transparent;
  if (shrinks && !gray && !alpha && header.orientation == 1) {
    // The loader's path, which resizes rows as they are decoded.
    return transforms::Resize(edge)(lazy_image(encoded, name)).as_tensor();
  }
  const ImageMode opaque = gray ? ImageMode::gray : ImageMode::rgb;
  const ImageMode clear = gray ? ImageMode::gray_alpha : ImageMode::rgb_alpha;
  Tensor pixels = image::decode(encoded.span(), name, {alpha ? clear : opaque, true});
  if (!shrinks) {
    return pixels;
  }
  const std::int64_t shorter = std::min(pixels.size(1), pixels.size(2));
  return image::resized_like_pillow(
      pixels, {pixels.size(1) * edge / shorter, pixels.size(2) * edge / shorter});
}

std::size_t reencode_images(Record& record, const Reencoding& wanted) {
  std::size_t images = 0;
  for (auto& [field, value] : record.fields) {
    const std::string name = record.key + "." + field;
    if (value.kind() != Value::Kind::bytes ||
        !is_image_field(field, File::holding(value.as_bytes(), name))) {
      continue;
    }
    ++images;
    const image::Header header = image::read_header(value.as_bytes().span(), name);
    const MediaFormat format = target_format(header.format, wanted);
    const bool fits =
        wanted.edge == 0 || std::min(header.size.height, header.size.width) <= wanted.edge;
    const bool new_quality = wanted.quality && format != MediaFormat::png;
    if (fits && !new_quality && wanted.format.value_or(header.format) == header.format &&
        header.orientation == 1) {
      field = wanted.format ? renamed(field, format) : field;
      continue;
    }
    const Tensor pixels =
        upright_pixels(value.as_bytes(), name, wanted.edge, format != MediaFormat::jpeg);
    value = image::encode(pixels, {format, wanted.quality.value_or(90)});
    field = wanted.format || format != header.format ? renamed(field, format) : field;
  }
  std::ranges::stable_sort(record.fields, {}, &Dict::value_type::first);
  const auto twice = std::ranges::adjacent_find(record.fields, {}, &Dict::value_type::first);
  if (twice != record.fields.end()) {
    throw DataError(
        fmt::format("two of its images would both be stored as {}.", quote(twice->first)));
  }
  return images;
}

}  // namespace hr::cli
