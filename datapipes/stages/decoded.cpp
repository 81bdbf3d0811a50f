#include "datapipes/stages/decoded.h"

#include <algorithm>
#include <utility>

#include "datapipes/storage/file.h"
#include "datapipes/transforms/lazy_image.h"

namespace hr {

bool has_lazy_parts(const Value& value) {
  if (value.kind() == Value::Kind::dict) {
    return std::ranges::any_of(value.fields(), has_lazy_parts, &Dict::value_type::second);
  }
  if (value.is_sequence()) {
    return std::ranges::any_of(value.items(), has_lazy_parts);
  }
  return value.kind() == Value::Kind::object && value.as_object()->is_lazy();
}

Value with_decoded(Value lazy, const Value& read, bool files) {
  if (lazy.kind() == Value::Kind::dict) {
    for (std::size_t i = 0; i < lazy.fields().size(); ++i) {
      Value& field = lazy.fields()[i].second;
      field = with_decoded(std::move(field), read.fields()[i].second, files);
    }
  } else if (lazy.is_sequence()) {
    for (std::size_t i = 0; i < lazy.items().size(); ++i) {
      lazy[i] = with_decoded(std::move(lazy[i]), read[i], files);
    }
  } else if (lazy.kind() == Value::Kind::object && read.kind() == Value::Kind::bytes) {
    const std::optional<File> file = files ? file_in(lazy, "") : std::nullopt;
    if (file) {
      return lazy_bytes({.archive = file->archive, .name = file->name, .carried = read.as_bytes()});
    }
  } else if (lazy.kind() == Value::Kind::object && read.kind() != Value::Kind::object) {
    // An image is more than its pixels: it has a name, and may stand for a PIL image.
    const auto* image = lazy.object_if<image::LazyImage>();
    const bool is_image = image != nullptr && read.as_tensor().dtype() == DType::uint8;
    return is_image ? image->replaced_by(read.as_tensor()).value() : read;
  }
  return lazy;
}

}  // namespace hr
