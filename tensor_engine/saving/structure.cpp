#include "tensor_engine/saving/structure.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <set>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/api/sparse_operators.h"
#include "tensor_engine/core/sparse.h"
#include "value/wire.h"

namespace hr::saving {
namespace {

using Kind = Value::Kind;
using safetensors::json_string;

constexpr const char* kVersionKey = "headrace.version";
constexpr const char* kStructureKey = "headrace.structure";

/// With a tensor's name after it, the key of the index of its GPU.
constexpr const char* kGpuKey = "headrace.gpu.";

/// The tags of leaves. Their parts are no level of nesting.
constexpr std::array<std::string_view, 7> kLeafTags{
    "tensor", "complex128", "sparse_coo", "requires_grad", "bytes", "text", "float"};

const WireReviver kTagged(Tagged::kWireName, [](const Value& wire) -> Value {
  return std::make_shared<Tagged>(wire[0].as_string(), wire[1].items());
});

std::string joined(const std::string& path, const std::string& part) {
  return path.empty() ? part : path + "." + part;
}

std::string tagged(std::string_view tag, const std::string& parts) {
  return "{" + json_string(tag) + ":[" + parts + "]}";
}

/// Each method returns the JSON of its argument, which is at `path` in the whole.
class Flattener {
 public:
  std::string value(const Value& it, const std::string& path, int depth) {
    switch (it.kind()) {
      case Kind::none:
        return "null";
      case Kind::boolean:
        return it.as_bool() ? "true" : "false";
      case Kind::integer:
        return std::to_string(it.as_int());
      case Kind::real:
        return real(it.as_double());
      case Kind::string:
        return is_utf8(it.as_string()) ? json_string(it.as_string())
                                       : tagged("text", store(it.as_string(), path));
      case Kind::bytes:
        return tagged("bytes", store(it.as_bytes().view(), path));
      case Kind::tensor:
        return tensor(it.as_tensor(), path);
      case Kind::list:
        return "[" + parts(it.items(), false, path, depth) + "]";
      case Kind::tuple:
        return tagged("tuple", parts(it.items(), false, path, depth));
      case Kind::dict:
        return tagged("dict", parts(keys_and_values(it.fields(), path), true, path, depth));
      case Kind::object:
        break;
    }
    const auto* other = it.object_if<Tagged>();
    if (other == nullptr || std::ranges::count(kLeafTags, other->tag()) > 0) {
      throw TypeError(fmt::format("{} is {}, which cannot be saved", place(path), it.describe()));
    }
    return tagged(other->tag(), parts(other->parts(), other->tag() == "dict", path, depth));
  }

  NamedTensors take_tensors() { return std::move(tensors_); }

 private:
  static std::string place(const std::string& path) {
    return path.empty() ? "the value" : quote(path);
  }

  static std::string real(double number) {
    if (!std::isfinite(number)) {
      return tagged("float", std::isnan(number) ? "\"nan\"" : number > 0 ? "\"inf\"" : "\"-inf\"");
    }
    const std::string text = fmt::format("{}", number);
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
  }

  static List keys_and_values(const Dict& fields, const std::string& path) {
    List both;
    std::set<std::string_view> keys;
    for (const auto& [key, field] : fields) {
      if (!keys.insert(key).second) {
        throw std::invalid_argument(place(path) + " has the key " + quote(key) + " twice");
      }
      both.emplace_back(key);
      both.push_back(field);
    }
    return both;
  }

  static std::string name_for(const Value& key, std::size_t number) {
    if (key.kind() == Kind::string) {
      return is_utf8(key.as_string()) ? key.as_string() : printable(key.as_string());
    }
    return key.kind() == Kind::integer ? std::to_string(key.as_int()) : std::to_string(number);
  }

  std::string parts(const List& items, bool keyed, const std::string& path, int depth) {
    if (depth >= kDeepestNesting) {
      throw std::invalid_argument(
          fmt::format("{} is nested more than {} deep", place(path), kDeepestNesting));
    }
    std::string json;
    for (std::size_t i = 0; i < items.size(); ++i) {
      const std::string name = !keyed       ? std::to_string(i)
                               : i % 2 == 1 ? name_for(items[i - 1], i / 2)
                                            : "key";
      json += (i == 0 ? "" : ",") + value(items[i], joined(path, name), depth + 1);
    }
    return json;
  }

  std::string tensor(const Tensor& it, const std::string& path) {
    if (!it.defined() || it.impl()->names != nullptr) {
      throw std::invalid_argument(
          place(path) + (it.defined() ? " has named dimensions. Drop them with rename(None)."
                                      : " is an undefined tensor"));
    }
    if (it.requires_grad()) {
      return tagged("requires_grad", tensor(detach(it), path));
    }
    if (it.is_sparse()) {
      const SparseParts& sparse = *it.impl()->sparse;
      const std::string places = tensor(sparse.indices, joined(path, "indices"));
      const std::string entries = tensor(sparse.values, joined(path, "values"));
      return tagged("sparse_coo", fmt::format("{},{},{},{}", places, entries, to_string(it.shape()),
                                              sparse.coalesced));
    }
    return it.dtype() == DType::complex128 ? tagged("complex128", store(view_as_real(it), path))
                                           : tagged("tensor", store(it, path));
  }

  std::string store(std::string_view bytes, const std::string& path) {
    const Tensor copy = Tensor::empty({static_cast<std::int64_t>(bytes.size())}, DType::uint8);
    std::ranges::copy(bytes, reinterpret_cast<char*>(copy.raw_data()));
    return store(copy, path);
  }

  std::string store(const Tensor& it, std::string name) {
    while (!taken_.insert(name).second) {
      name += fmt::format("#{}", tensors_.size());
    }
    tensors_.emplace_back(name, it);
    return json_string(name);
  }

  NamedTensors tensors_;
  std::set<std::string> taken_{std::string(safetensors::kMetadataKey)};
};

/// All of `text`, if that is a number.
std::optional<int> number_in(const std::string& text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool whole = error == std::errc() && end == text.data() + text.size();
  return whole ? std::optional(number) : std::nullopt;
}

/// Takes what a `Placer` throws past the handlers for damage.
struct Misplaced {
  std::exception_ptr error;
};

Tensor placed(const Tensor& tensor, const std::string& name, const safetensors::Contents& contents,
              const Placer& place) {
  try {
    const auto gpu = contents.metadata.find(kGpuKey + name);
    if (gpu == contents.metadata.end()) {
      return place(tensor, Device::cpu());
    }
    const int index = number_in(gpu->second).value_or(-1);
    if (index < 0) {
      throw DataError(
          fmt::format("is damaged: the GPU of {} is {}.", quote(name), quote(gpu->second)));
    }
    return place(tensor, Device::cuda(index));
  } catch (const std::exception&) {
    throw Misplaced{std::current_exception()};
  }
}

/// It throws DataError, and lets through what operators and Values throw for parts that misfit.
class Unflattener {
 public:
  Unflattener(const safetensors::Contents& contents, const Placer& place)
      : contents_(contents),
        place_(place),
        unused_(contents.tensors.begin(), contents.tensors.end()) {}

  Value whole(simdjson::dom::element root) {
    Value result = value(root, 0);
    if (!unused_.empty()) {
      throw DataError("it has no place for tensor " + quote(unused_.begin()->first));
    }
    return result;
  }

 private:
  /// The recursion ends with simdjson's limit on the depth, at the latest.
  Value value(simdjson::dom::element json, int depth) {
    using Type = simdjson::dom::element_type;
    switch (json.type()) {
      case Type::NULL_VALUE:
        return {};
      case Type::BOOL:
        return json.get_bool().value_unsafe();
      case Type::INT64:
        return json.get_int64().value_unsafe();
      case Type::DOUBLE:
        return json.get_double().value_unsafe();
      case Type::STRING:
        return std::string(json.get_string().value_unsafe());
      case Type::ARRAY:
        return parts(json, depth);
      case Type::OBJECT:
        break;
      default:
        throw DataError("a number does not fit in 64 bits");
    }
    const simdjson::dom::object object = json.get_object().value_unsafe();
    if (object.size() != 1 || !object.begin().value().is_array()) {
      throw DataError("an object is not one tag with a list of parts");
    }
    const auto [tag, given] = *object.begin();
    if (std::ranges::count(kLeafTags, tag) > 0) {
      return leaf(tag, parts(given, 0));
    }
    List items = parts(given, depth);
    if (tag == "tuple") {
      return Tuple{std::move(items)};
    }
    return tag == "dict" ? dict(std::move(items))
                         : std::make_shared<Tagged>(std::string(tag), std::move(items));
  }

  List parts(simdjson::dom::element json, int depth) {
    if (depth >= kDeepestNesting) {
      throw DataError(fmt::format("it is nested more than {} deep", kDeepestNesting));
    }
    List items;
    const simdjson::dom::array array = json.get_array().value_unsafe();
    for (const simdjson::dom::element item : array) {
      items.push_back(value(item, depth + 1));
    }
    return items;
  }

  static Value dict(List items) {
    if (items.size() % 2 != 0) {
      throw DataError("a dict has a key without a value");
    }
    std::set<std::string_view> keys;
    for (std::size_t i = 0; i < items.size(); i += 2) {
      if (items[i].kind() == Kind::string && !keys.insert(items[i].as_string()).second) {
        throw DataError("a dict has the key " + quote(items[i].as_string()) + " twice");
      }
    }
    if (2 * keys.size() < items.size()) {
      return std::make_shared<Tagged>("dict", std::move(items));
    }
    Dict fields;
    for (std::size_t i = 0; i < items.size(); i += 2) {
      fields.emplace_back(items[i].as_string(), std::move(items[i + 1]));
    }
    return fields;
  }

  Value leaf(std::string_view tag, const List& given) {
    if (given.size() != (tag == "sparse_coo" ? 4U : 1U)) {
      throw DataError(fmt::format("{} has {} parts", quote(tag), given.size()));
    }
    if (tag == "float") {
      return special_float(given[0].as_string());
    }
    if (tag == "requires_grad") {
      return given[0].as_tensor().requires_grad_();
    }
    if (tag == "sparse_coo") {
      return sparse(given);
    }
    const std::string& name = given[0].as_string();
    const Tensor stored = take(name);
    if (tag == "tensor") {
      return placed(stored, name, contents_, place_);
    }
    if (stored.dtype() != (tag == "complex128" ? DType::float64 : DType::uint8)) {
      throw DataError(fmt::format("{} is stored as {}", quote(tag), name_of(stored.dtype())));
    }
    if (tag == "complex128") {
      return placed(clone(view_as_complex(stored)), name, contents_, place_);
    }
    const std::string_view bytes(reinterpret_cast<const char*>(stored.raw_data()), stored.nbytes());
    return tag == "text" ? Value(std::string(bytes)) : Value(Buffer::copy_of(bytes));
  }

  static double special_float(const std::string& name) {
    if (name == "nan") {
      return std::numeric_limits<double>::quiet_NaN();
    }
    if (name != "inf" && name != "-inf") {
      throw DataError("there is no float " + quote(name));
    }
    return (name == "inf" ? 1 : -1) * std::numeric_limits<double>::infinity();
  }

  static Tensor sparse(const List& given) {
    Dims shape;
    for (const Value& size : given[2].items()) {
      shape.push_back(size.as_int());
    }
    return sparse_coo_tensor(given[0].as_tensor(), given[1].as_tensor(), shape, {},
                             given[3].as_bool());
  }

  /// Each is given out once, so that a small file cannot grow into a large value.
  Tensor take(const std::string& name) {
    auto found = unused_.extract(name);
    if (found.empty()) {
      throw DataError("tensor " + quote(name) + " is missing, or is used twice");
    }
    return std::move(found.mapped());
  }

  const safetensors::Contents& contents_;
  const Placer& place_;
  std::map<std::string, Tensor> unused_;
};

/// Whether the names and the tensors alone give `value` back.
bool is_plain(const Value& value, const NamedTensors& tensors) {
  return value.kind() == Kind::dict &&
         std::ranges::equal(value.fields(), tensors, [](const auto& field, const auto& stored) {
           return field.first == stored.first && field.second.kind() == Kind::tensor &&
                  field.second.as_tensor().is_same(stored.second);
         });
}

void check_version(const std::string& text) {
  const int version = number_in(text).value_or(0);
  if (version < 1) {
    throw DataError(fmt::format("is damaged: its {} is {}.", kVersionKey, quote(text)));
  }
  if (version > kFormatVersion) {
    throw DataError(fmt::format(
        "is a checkpoint of version {}, and this headrace reads up to version {}. Upgrade it.",
        version, kFormatVersion));
  }
}

Value rebuilt(const safetensors::Contents& contents, const Placer& place) {
  const auto version = contents.metadata.find(kVersionKey);
  const auto structure = contents.metadata.find(kStructureKey);
  const bool nested = structure != contents.metadata.end();
  if (nested || version != contents.metadata.end()) {
    check_version(version == contents.metadata.end() ? "" : version->second);
  }
  if (!nested) {
    Dict fields;
    for (const auto& [name, tensor] : contents.tensors) {
      fields.emplace_back(name, placed(tensor, name, contents, place));
    }
    return fields;
  }
  const auto damaged = [](const char* cause) {
    return DataError(fmt::format("is damaged: in its {}, {}.", kStructureKey, cause));
  };
  // A level takes an object and a list, and the deepest leaf is a few of those.
  constexpr std::size_t kDeepestJson = 2 * kDeepestNesting + 16;
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  simdjson::error_code error = parser.allocate(structure->second.size(), kDeepestJson);
  if (error == simdjson::SUCCESS) {
    error = parser.parse(structure->second).get(root);
  }
  if (error != simdjson::SUCCESS) {
    throw damaged(error == simdjson::DEPTH_ERROR ? "it is nested too deep" : "the JSON is invalid");
  }
  try {
    return Unflattener(contents, place).whole(root);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& misfit) {
    throw damaged(misfit.what());
  } catch (const std::logic_error& misfit) {
    throw damaged(misfit.what());
  }
}

}  // namespace

std::string Tagged::describe() const {
  return tag_ == "dict" ? "a dict with keys that are not text" : "a saved " + quote(tag_);
}

safetensors::Contents flatten(const Value& value) {
  Flattener flattener;
  std::string structure = flattener.value(value, "", 0);
  // Hugging Face's libraries look for the format.
  safetensors::Contents contents{flattener.take_tensors(),
                                 {{"format", "pt"}, {kVersionKey, std::to_string(kFormatVersion)}}};
  if (!is_plain(value, contents.tensors)) {
    contents.metadata[kStructureKey] = std::move(structure);
  }
  for (const auto& [name, tensor] : contents.tensors) {
    if (tensor.device().is_cuda()) {
      contents.metadata[kGpuKey + name] = std::to_string(tensor.device().index);
    }
  }
  return contents;
}

Value unflatten(const safetensors::Contents& contents, const Placer& place) {
  try {
    return rebuilt(contents, place);
  } catch (const Misplaced& misplaced) {
    std::rethrow_exception(misplaced.error);
  }
}

}  // namespace hr::saving
