#include "datapipes/codecs/json.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/codecs/plain_text.h"
#include "value/object.h"
#include "value/wire.h"

namespace hr {
namespace {

class BigInteger final : public Object {
 public:
  explicit BigInteger(std::string digits) : digits_(std::move(digits)) {}

  std::string describe() const override { return "an int that does not fit in 64 bits"; }
  std::string_view wire_name() const override { return kBigIntegerWireName; }
  Value to_wire() const override { return digits_; }

 private:
  std::string digits_;
};

const WireReviver kBigInteger(kBigIntegerWireName, [](const Value& digits) -> Value {
  return std::make_shared<BigInteger>(digits.as_string());
});

// Note [Numbers that simdjson refuses]
// If a document fails, it is parsed once more with NaN, Infinity and very long integers turned
// into strings. To tell these from real strings, every string gets one of two leading letters.
constexpr char kStringTag = 's';
constexpr char kNumberTag = 'n';

bool is_refused_number(std::string_view word) {
  const std::string_view digits = word.substr(word.starts_with('-') ? 1 : 0);
  if (word == "NaN" || digits == "Infinity") {
    return true;
  }
  const std::string_view largest =
      word.starts_with('-') ? "9223372036854775808" : "9223372036854775807";
  return digits.find_first_not_of("0123456789") == std::string_view::npos &&
         !digits.starts_with('0') &&
         std::pair(digits.size(), digits) > std::pair(largest.size(), largest);
}

std::string with_tags(std::string_view text) {
  std::string tagged;
  while (!text.empty()) {
    std::size_t length = std::max<std::size_t>(text.find_first_of("\"{}[],: \t\r\n"), 1);
    if (text[0] == '"') {
      while (length < text.size() && text[length] != '"') {
        length += text[length] == '\\' ? 2 : 1;
      }
      tagged += fmt::format("\"{}{}", kStringTag, text.substr(1, length++));
    } else if (const std::string_view word = text.substr(0, length); is_refused_number(word)) {
      tagged += fmt::format("\"{}{}\"", kNumberTag, word);
    } else {
      tagged += word;
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  return tagged;
}

Value refused_number(std::string_view word) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (word == "NaN") {
    return std::numeric_limits<double>::quiet_NaN();
  }
  if (word.ends_with("Infinity")) {
    return word[0] == '-' ? -kInfinity : kInfinity;
  }
  return std::make_shared<BigInteger>(std::string(word));
}

Value convert(simdjson::dom::element element, bool tagged);

Value convert_object(simdjson::dom::object object, bool tagged,
                     std::span<const std::string> wanted = {}) {
  // Below this, looking through the names is faster than hashing them.
  constexpr std::size_t kMany = 24;
  const bool many = object.size() > kMany;
  Dict fields;
  fields.reserve(wanted.empty() ? object.size() : wanted.size());
  std::unordered_map<std::string_view, std::size_t> places;
  for (const auto [key, element] : object) {
    const std::string_view name = key.substr(tagged ? 1 : 0);
    if (!wanted.empty() && std::ranges::find(wanted, name) == wanted.end()) {
      continue;
    }
    const std::size_t place =
        many ? places.try_emplace(name, fields.size()).first->second
             : std::ranges::find(fields, name, &Dict::value_type::first) - fields.begin();
    if (place == fields.size()) {
      fields.emplace_back(name, convert(element, tagged));
    } else {
      fields[place].second = convert(element, tagged);
    }
  }
  return fields;
}

Value convert(simdjson::dom::element element, bool tagged) {
  using Type = simdjson::dom::element_type;
  switch (element.type()) {
    case Type::OBJECT:
      return convert_object(element.get_object().value_unsafe(), tagged);
    case Type::ARRAY: {
      const simdjson::dom::array array = element.get_array().value_unsafe();
      List items;
      items.reserve(array.size());
      for (const simdjson::dom::element item : array) {
        items.push_back(convert(item, tagged));
      }
      return items;
    }
    case Type::STRING: {
      const std::string_view whole = element.get_string().value_unsafe();
      const std::string_view text = whole.substr(tagged ? 1 : 0);
      return tagged && whole[0] == kNumberTag ? refused_number(text) : Value(std::string(text));
    }
    case Type::INT64:
      return element.get_int64().value_unsafe();
    case Type::UINT64:
      return refused_number(std::to_string(element.get_uint64().value_unsafe()));
    case Type::DOUBLE:
      return element.get_double().value_unsafe();
    case Type::BOOL:
      return element.get_bool().value_unsafe();
    default:
      return {};
  }
}

Value parse_with(simdjson::dom::parser& parser, std::string_view text,
                 std::span<const std::string> fields) {
  // A sample's dict, a ticket and a batch around the value must stay within the limit too.
  const std::size_t depth_limit = limits().nesting;
  if (parser.max_depth() != depth_limit + 1 &&
      parser.allocate(text.size(), depth_limit + 1) != simdjson::SUCCESS) {
    throw std::bad_alloc();
  }
  simdjson::dom::element root;
  simdjson::error_code error = parser.parse(text.data(), text.size()).get(root);
  const bool tagged = error != simdjson::SUCCESS && error != simdjson::DEPTH_ERROR;
  if (tagged) {
    error = parser.parse(with_tags(text)).get(root);
  }
  if (error == simdjson::DEPTH_ERROR) {
    throw DataError(fmt::format("is JSON nested more than {} deep, which is the limit 'nesting'.",
                                depth_limit));
  }
  if (error != simdjson::SUCCESS) {
    throw DataError(fmt::format("is not valid JSON: {} (it starts with {}).",
                                simdjson::error_message(error), quote(text.substr(0, 40))));
  }
  return root.is_object() ? convert_object(root.get_object().value_unsafe(), tagged, fields)
                          : convert(root, tagged);
}

}  // namespace

Value parse_json(std::string_view text, std::span<const std::string> fields) {
  // A parser keeps its buffers, which are some fifteen times the size of its largest document.
  constexpr std::size_t kLargestKept = std::size_t{256} << 10;
  if (text.size() > kLargestKept) {
    simdjson::dom::parser parser;
    return parse_with(parser, text, fields);
  }
  thread_local simdjson::dom::parser kept;
  return parse_with(kept, text, fields);
}

Value decode_json(std::string_view bytes, const std::string& subject) {
  const std::string text = decode_text(bytes, subject);
  try {
    return parse_json(text);
  } catch (const DataError& error) {
    throw DataError(subject + " " + error.what());
  }
}

}  // namespace hr
