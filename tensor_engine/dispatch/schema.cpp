#include "tensor_engine/dispatch/schema.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>
#include <utility>

#include "tensor_engine/core/arguments.h"
#include "tensor_engine/core/generator.h"

namespace hr::dispatch {
namespace {

constexpr std::array<std::string_view, 15> kTypeNames{
    "Tensor", "Operand", "Tensor[]",     "Scalar", "int",   "float",     "bool",   "int[]",
    "DType",  "Device",  "MemoryFormat", "str",    "str[]", "Generator", "Options"};

constexpr std::array<std::string_view, 4> kFormatNames{"contiguous_format", "preserve_format",
                                                       "channels_last", "channels_last_3d"};

[[noreturn]] void refuse(std::string_view part) {
  throw std::invalid_argument(fmt::format("cannot read '{}'", part));
}

bool drop_suffix(std::string_view& text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  text.remove_suffix(found ? suffix.size() : 0);
  return found;
}

/// The parts between the commas that are outside brackets.
std::vector<std::string_view> split_list(std::string_view text) {
  std::vector<std::string_view> parts;
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= text.size() && !text.empty(); ++i) {
    if (i == text.size() || (text[i] == ',' && depth == 0)) {
      start = std::min(text.find_first_not_of(' ', start), i);
      parts.push_back(text.substr(start, i - start));
      start = i + 1;
    } else {
      depth += static_cast<int>(text[i] == '[') - static_cast<int>(text[i] == ']');
    }
  }
  return parts;
}

template <class T>
T number_in(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    refuse(text);
  }
  return value;
}

Scalar scalar_in(std::string_view text) {
  if (text == "True" || text == "False") {
    return text == "True";
  }
  return text.find_first_of(".ein") == std::string_view::npos
             ? Scalar(number_in<std::int64_t>(text))
             : Scalar(number_in<double>(text));
}

template <class T>
std::shared_ptr<const void> boxed(T value) {
  return std::make_shared<T>(std::move(value));
}

template <class T>
std::shared_ptr<const void> copied(const void* value) {
  return boxed(*static_cast<const T*>(value));
}

template <std::size_t N>
std::uint8_t number_of(const std::array<std::string_view, N>& names, std::string_view name) {
  const auto* found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    refuse(name);
  }
  return static_cast<std::uint8_t>(found - names.begin());
}

std::shared_ptr<const void> value_in(Type type, std::string_view text) {
  switch (type) {
    case Type::operand:
      return boxed(number_tensor(scalar_in(text)));
    case Type::scalar:
      return boxed(scalar_in(text));
    case Type::integer:
      return boxed(number_in<std::int64_t>(text));
    case Type::real:
      return boxed(number_in<double>(text));
    case Type::boolean:
      return boxed(scalar_in(text).to_bool());
    case Type::integers: {
      Dims values;
      for (const auto part : split_list(text[0] == '[' ? text.substr(1, text.size() - 2) : text)) {
        values.push_back(number_in<std::int64_t>(part));
      }
      return boxed(values);
    }
    case Type::dtype:
      for (int i = 0; i < kDTypeCount; ++i) {
        if (name_of(static_cast<DType>(i)) == text) {
          return boxed(static_cast<DType>(i));
        }
      }
      refuse(text);
    case Type::memory_format:
      return boxed(static_cast<MemoryFormat>(number_of(kFormatNames, text)));
    case Type::text:
      return boxed(std::string(text.substr(1, text.size() - 2)));
    default:
      refuse(text);
  }
}

Parameter parse_parameter(std::string_view text, bool keyword_only) {
  const std::size_t space = text.find(' ');
  if (space == std::string_view::npos) {
    refuse(text);
  }
  std::string type(text.substr(0, space));
  const std::size_t equals = text.find('=');
  Parameter parameter;
  parameter.name = text.substr(space + 1, std::min(equals, text.size()) - space - 1);
  parameter.optional = std::erase(type, '?') > 0;
  parameter.type = static_cast<Type>(number_of(kTypeNames, type));
  parameter.keyword_only = keyword_only || parameter.type == Type::options;
  if (parameter.type == Type::options) {
    parameter.default_text = "{}";
    parameter.default_value = boxed(TensorOptions());
  } else if (equals != std::string_view::npos) {
    parameter.default_text = text.substr(equals + 1);
    if (parameter.default_text != "None" || !parameter.optional) {
      parameter.default_value = value_in(parameter.type, parameter.default_text);
    }
  }
  return parameter;
}

void parse_result(std::string_view text, Schema& schema) {
  if (text.starts_with('(')) {
    schema.returns = Returns::tuple;
    for (const auto name : split_list(text.substr(1, text.size() - 2))) {
      schema.result_names.emplace_back(name);
    }
  } else if (text == "bool") {
    schema.returns = Returns::boolean;
  } else {
    schema.returns = drop_suffix(text, "[]") ? Returns::tensors : Returns::tensor;
    schema.returns_view = text == "View";
    if (!schema.returns_view && text != "Tensor") {
      refuse(text);
    }
  }
}

void parse(std::string_view text, Schema& schema) {
  if (const std::size_t arrow = text.find(" -> "); arrow != std::string_view::npos) {
    parse_result(text.substr(arrow + 4), schema);
    text = text.substr(0, arrow);
  }
  const std::size_t open = text.find('(');
  if (open == std::string_view::npos || !drop_suffix(text, ")")) {
    refuse(text);
  }
  std::string_view name = text.substr(0, open);
  schema.function = !name.starts_with("Tensor.");
  name.remove_prefix(schema.function ? 0 : name.find('.') + 1);
  schema.functional = !drop_suffix(name, "_");
  schema.in_place = !schema.functional || drop_suffix(name, "[_]");
  schema.name = name;
  bool keyword_only = false;
  for (const std::string_view part : split_list(text.substr(open + 1))) {
    keyword_only |= part == "*";
    if (part != "*") {
      schema.parameters.push_back(parse_parameter(part, keyword_only));
    }
  }
  schema.method = schema.find("self") == 0;
  if (schema.parameters.size() > kMaxParameters || (schema.in_place && !schema.method)) {
    refuse(text);
  }
}

}  // namespace

int Schema::find(std::string_view parameter) const {
  const auto found = std::ranges::find(parameters, parameter, &Parameter::name);
  return found == parameters.end() ? -1 : static_cast<int>(found - parameters.begin());
}

Schema parse_schema(std::string_view text) {
  Schema schema;
  schema.text = text;
  try {
    parse(text, schema);
  } catch (const std::invalid_argument& error) {
    throw std::logic_error(fmt::format("in the schema '{}': {}", text, error.what()));
  }
  return schema;
}

std::shared_ptr<const void> copy_of(Type type, const void* value) {
  static constexpr std::array kCopiers{
      copied<Tensor>,
      copied<Tensor>,
      copied<std::vector<Tensor>>,
      copied<Scalar>,
      copied<std::int64_t>,
      copied<double>,
      copied<bool>,
      copied<Dims>,
      copied<DType>,
      copied<Device>,
      copied<MemoryFormat>,
      copied<std::string>,
      copied<std::vector<std::string>>,
      copied<Generator>,
      copied<TensorOptions>,
      copied<std::vector<Dims>>,
  };
  return value == nullptr ? nullptr : kCopiers[static_cast<std::size_t>(type)](value);
}

}  // namespace hr::dispatch
