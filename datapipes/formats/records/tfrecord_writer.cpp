#include "datapipes/formats/records/tfrecord_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/protobuf.h"
#include "base/text.h"
#include "datapipes/formats/records/bytes.h"
#include "datapipes/formats/records/elements.h"
#include "value/object.h"

namespace hr {
namespace {

class FeatureWriter {
 public:
  explicit FeatureWriter(const std::string& name) : name_(name) {}

  void add(const Value& value) {
    switch (value.kind()) {
      case Value::Kind::boolean:
        return add_integer(value.as_bool() ? 1 : 0);
      case Value::Kind::integer:
        return add_integer(value.as_int());
      case Value::Kind::real:
        has_floats_ = true;
        return append_number(floats_, static_cast<float>(value.as_double()));
      case Value::Kind::string:
        return append_field(strings_, 1, value.as_string());
      case Value::Kind::bytes:
        return append_field(strings_, 1, value.as_bytes().view());
      case Value::Kind::tensor:
        return add_tensor(value.as_tensor().contiguous());
      case Value::Kind::list:
      case Value::Kind::tuple:
        for (const Value& item : value.items()) {
          add(item);
        }
        return;
      case Value::Kind::object:
        if (const std::optional<Value> plain = value.as_object()->lower()) {
          return add(*plain);
        }
        break;
      default:
        break;
    }
    refuse(value.describe());
  }

  std::string finish() const {
    std::string feature;
    if (!strings_.empty()) {
      if (!floats_.empty()) {
        refuse("both numbers and bytes");
      }
      append_field(feature, 1, strings_);
      return feature;
    }
    std::string list;
    if (!floats_.empty()) {
      append_field(list, 1, has_floats_ ? floats_ : integers_);
    }
    append_field(feature, has_floats_ ? 2 : 3, list);
    return feature;
  }

 private:
  void add_integer(std::int64_t number) {
    append_varint(integers_, static_cast<std::uint64_t>(number));
    append_number(floats_, static_cast<float>(number));
  }

  void add_tensor(const Tensor& tensor) {
    const DTypeKind kind = kind_of(tensor.dtype());
    if (kind == DTypeKind::complex) {
      refuse("complex numbers");
    }
    has_floats_ = has_floats_ || kind == DTypeKind::floating || kind == DTypeKind::brain_floating;
    const std::size_t width = item_size(tensor.dtype());
    for (std::size_t at = 0; at < tensor.nbytes(); at += width) {
      add(element_at(tensor.raw_data() + at, tensor.dtype()));
    }
  }

  [[noreturn]] void refuse(const std::string& found) const {
    throw TypeError(fmt::format(
        "field {} holds {}. A TFRecord feature holds either bytes and text, or numbers that fit "
        "int64 or float32.",
        quote(name_), found));
  }

  const std::string& name_;
  std::string strings_;
  std::string integers_;
  /// Of every number, since a float may follow integers.
  std::string floats_;
  bool has_floats_ = false;
};

}  // namespace

std::string encode_tfrecord(const Value& sample) {
  std::vector<const Dict::value_type*> fields;
  for (const auto& field : sample.fields()) {
    fields.push_back(&field);
  }
  std::ranges::stable_sort(fields, [](auto* a, auto* b) { return a->first < b->first; });
  std::string features;
  for (const auto* field : fields) {
    if (!is_utf8(field->first)) {
      throw TypeError("the name of a TFRecord feature must be UTF-8, not " + quote(field->first));
    }
    FeatureWriter writer(field->first);
    if (!field->second.is_none()) {
      writer.add(field->second);
    }
    std::string entry;
    append_field(entry, 1, field->first);
    append_field(entry, 2, field->second.is_none() ? "" : writer.finish());
    append_field(features, 1, entry);
  }
  std::string example;
  append_field(example, 1, features);
  return framed_record(example);
}

}  // namespace hr
