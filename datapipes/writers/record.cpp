#include "datapipes/writers/record.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/codecs/encode.h"
#include "datapipes/storage/path.h"
#include "datapipes/writers/json_text.h"
#include "value/object.h"

namespace hr {
namespace {

using Kind = Value::Kind;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

Buffer encode_npy(const Tensor& given) {
  if (given.dtype() == DType::bfloat16) {
    throw TypeError("NumPy has no bfloat16");
  }
  const Tensor tensor = given.contiguous();
  std::string shape;
  for (const std::int64_t size : tensor.shape()) {
    shape += std::to_string(size) + ", ";
  }
  const std::size_t width = item_size(tensor.dtype());
  std::string header =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}), }}",
                  width == 1 ? '|' : '<', static_cast<char>(kind_of(tensor.dtype())), width, shape);
  // Ten bytes come before it, a newline ends it, and the data starts at a multiple of 64.
  header.append(63 - (header.size() + 10) % 64, ' ') += '\n';
  std::string file("\x93NUMPY\x01\x00", 8);
  file += {static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  file += header;
  file.append(reinterpret_cast<const char*>(tensor.raw_data()), tensor.nbytes());
  return Buffer::copy_of(file);
}

/// Channels first as headrace has them, or else last or absent as NumPy's users do.
Tensor channels_first(const Tensor& image) {
  if (image.dim() == 2) {
    return image.reshape({1, image.size(0), image.size(1)});
  }
  const bool last = image.dim() == 3 && image.size(0) > 4 && image.size(2) <= 4;
  return last ? image.permute({2, 0, 1}) : image;
}

std::optional<MediaFormat> image_format(std::string_view extension) {
  if (extension == "png" || extension == "webp") {
    return extension == "png" ? MediaFormat::png : MediaFormat::webp;
  }
  return is_one_of(extension, {"jpg", "jpeg"}) ? std::optional(MediaFormat::jpeg) : std::nullopt;
}

/// A flat list, as a tokeniser gives it: int64, or float64 if it holds a float.
std::optional<Tensor> array_of_numbers(const Value& value) {
  const auto is_integer = [](const Value& item) { return item.kind() == Kind::integer; };
  const auto is_number = [&](const Value& item) {
    return is_integer(item) || item.kind() == Kind::real;
  };
  if (!value.is_sequence() || !std::ranges::all_of(value.items(), is_number)) {
    return std::nullopt;
  }
  const List& items = value.items();
  const bool whole = std::ranges::all_of(items, is_integer);
  Tensor array = Tensor::empty({std::ssize(items)}, whole ? DType::int64 : DType::float64);
  if (whole) {
    std::ranges::transform(items, array.data<std::int64_t>(), &Value::as_int);
  } else {
    std::ranges::transform(items, array.data<double>(), [&](const Value& item) {
      return is_integer(item) ? static_cast<double>(item.as_int()) : item.as_double();
    });
  }
  return array;
}

/// `value` as a file with this extension, or nothing if the extension does not say how.
std::optional<Buffer> encoded(const Value& value, std::string_view extension) {
  if (is_one_of(extension, {"json", "jsn"})) {
    return Buffer::copy_of(json_of(value));
  }
  if (value.kind() == Kind::string && is_one_of(extension, {"txt", "transcript", "cls"})) {
    return Buffer::copy_of(value.as_string());
  }
  const bool is_tensor = value.kind() == Kind::tensor;
  const bool is_number =
      value.kind() == Kind::integer || (is_tensor && value.as_tensor().dim() == 0);
  if (is_number && is_one_of(extension, {"cls", "cls2"})) {
    return Buffer::copy_of(json_of(value));
  }
  if (const std::optional<MediaFormat> format = image_format(extension); format && is_tensor) {
    return image::encode(channels_first(value.as_tensor()), {*format});
  }
  if (extension != "npy") {
    return std::nullopt;
  }
  const std::optional<Tensor> array = is_tensor ? value.as_tensor() : array_of_numbers(value);
  return array ? std::optional(encode_npy(*array)) : std::nullopt;
}

bool holds_bytes(const Value& value, int depth) {
  if (depth > kDeepestNesting) {
    throw TypeError(fmt::format("it is nested more than {} deep", kDeepestNesting));
  }
  const auto inside = [&](const Value& item) { return holds_bytes(item, depth + 1); };
  switch (value.kind()) {
    case Kind::object:
      return value.as_object()->is_lazy();
    case Kind::list:
    case Kind::tuple:
      return std::ranges::any_of(value.items(), inside);
    case Kind::dict:
      return std::ranges::any_of(value.fields(), inside, &Dict::value_type::second);
    default:
      return value.kind() == Kind::bytes;
  }
}

/// Whether tf.train.Example gives it back with no loss, text as bytes aside.
bool is_feature(const Value& value) {
  if (value.kind() == Kind::tensor) {
    const Tensor& tensor = value.as_tensor();
    return tensor.dim() == 1 &&
           (tensor.dtype() == DType::int64 || tensor.dtype() == DType::float32);
  }
  const auto is_bytes = [](const Value& item) { return item.kind() == Kind::bytes; };
  return value.kind() == Kind::integer || value.kind() == Kind::string ||
         (value.is_sequence() && !value.items().empty() &&
          std::ranges::all_of(value.items(), is_bytes));
}

class Encoder {
 public:
  explicit Encoder(bool typed) : typed_(typed) {}

  void add(const std::string& name, Value value) {
    value = lowered(std::move(value));
    const bool is_bytes = value.kind() == Kind::bytes;
    if (std::optional<Buffer> file =
            is_bytes ? std::nullopt : encoded(value, extension_of("." + name))) {
      store(name, std::move(*file));
    } else if (is_bytes || (typed_ && is_feature(value))) {
      store(name, std::move(value));
    } else if (value.kind() == Kind::tensor && value.as_tensor().dim() > 0) {
      store(name + ".npy", encode_npy(value.as_tensor()));
    } else if (!holds_bytes(value, 0)) {
      // Said now, while the field's name is at hand.
      json_of(value);
      rest_.emplace_back(name, std::move(value));
    } else if (value.is_sequence()) {
      for (std::size_t i = 0; i < value.items().size(); ++i) {
        add(fmt::format("{}.{}", name, i), std::move(value[i]));
      }
    } else {
      for (auto& [part, item] : value.fields()) {
        add(fmt::format("{}.{}", name, part), std::move(item));
      }
    }
  }

  Dict finish() && {
    if (!rest_.empty()) {
      const bool taken = std::ranges::count(fields_, "json", &Dict::value_type::first) > 0;
      store(taken ? "rest.json" : "json", Buffer::copy_of(json_of(std::move(rest_))));
    }
    std::ranges::stable_sort(fields_, {}, &Dict::value_type::first);
    return std::move(fields_);
  }

 private:
  void store(std::string name, Value value) {
    if (!typed_) {
      // Readers take a field's name in lower case, and a slash would end the key.
      name = lower_case(name);
      std::ranges::replace_if(name, [](char c) { return c == '/' || c == '\0'; }, '_');
    }
    fields_.emplace_back(std::move(name), std::move(value));
  }

  bool typed_;
  Dict fields_;
  Dict rest_;
};

}  // namespace

std::uint64_t size_of_field(const Value& field) {
  std::uint64_t total = 0;
  switch (field.kind()) {
    case Kind::bytes:
      return field.as_bytes().size();
    case Kind::string:
      return field.as_string().size();
    case Kind::tensor:
      return field.as_tensor().nbytes();
    case Kind::list:
    case Kind::tuple:
      for (const Value& item : field.items()) {
        total += size_of_field(item);
      }
      return total;
    default:
      return sizeof(std::int64_t);
  }
}

Record record_of(Value sample, std::string key, ShardFormat format) {
  Encoder encoder(format == ShardFormat::tfrecord);
  for (auto& [name, value] : sample.fields()) {
    if (name == "__key__" || name == "__url__") {
      continue;
    }
    try {
      encoder.add(name, std::move(value));
    } catch (const std::invalid_argument& error) {
      throw TypeError(fmt::format("field {} of sample {} cannot be stored: {}", quote(name),
                                  quote(key), error.what()));
    }
  }
  Record record{.key = std::move(key), .fields = std::move(encoder).finish()};
  const auto twice = std::ranges::adjacent_find(record.fields, {}, &Dict::value_type::first);
  if (twice != record.fields.end()) {
    throw DataError(fmt::format("two fields of sample {} would both be stored as {}.",
                                quote(record.key), quote(twice->first)));
  }
  if (record.fields.empty() || record.fields.front().first.empty()) {
    throw DataError(fmt::format("sample {} has {}.", quote(record.key),
                                record.fields.empty() ? "no field" : "a field with no name"));
  }
  return record;
}

}  // namespace hr
