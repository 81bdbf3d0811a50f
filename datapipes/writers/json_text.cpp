#include "datapipes/writers/json_text.h"

#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/codecs/json.h"
#include "value/object.h"

namespace hr {
namespace {

void write_string(std::string_view text, std::string& out) {
  out += '"';
  for (std::size_t at = 0; at < text.size();) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const std::size_t length = byte >= 0xF0 ? 4 : byte >= 0xE0 ? 3 : byte >= 0xC0 ? 2 : 1;
    const std::string_view letter = text.substr(at, length);
    if (byte >= 0x80 && !is_utf8(letter)) {
      out += fmt::format("\\udc{:02x}", byte);
      ++at;
      continue;
    }
    const auto last = static_cast<unsigned char>(letter.back());
    if (byte < 0x20 || byte == 0x7F || (byte == 0xC2 && last < 0xA0)) {
      out += byte == '\n' ? "\\n" : fmt::format("\\u{:04x}", last);
    } else {
      out += byte == '"' || byte == '\\' ? "\\" : "";
      out += letter;
    }
    at += length;
  }
  out += '"';
}

std::string real_text(double number) {
  if (!std::isfinite(number)) {
    return std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
  }
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string element_text(const Tensor& scalar) {
  const auto as = [&]<class T>(T number) {
    std::memcpy(&number, scalar.raw_data(), sizeof number);
    return number;
  };
  const std::size_t spare_bits = 64 - 8 * item_size(scalar.dtype());
  std::uint64_t bits = 0;
  switch (kind_of(scalar.dtype())) {
    case DTypeKind::boolean:
      return as(std::uint8_t{}) != 0 ? "true" : "false";
    case DTypeKind::unsigned_integer:
      std::memcpy(&bits, scalar.raw_data(), item_size(scalar.dtype()));
      return std::to_string(bits);
    case DTypeKind::signed_integer:
      std::memcpy(&bits, scalar.raw_data(), item_size(scalar.dtype()));
      return std::to_string(static_cast<std::int64_t>(bits << spare_bits) >> spare_bits);
    default:
      if (scalar.dtype() != DType::float32 && scalar.dtype() != DType::float64) {
        throw TypeError(fmt::format("JSON cannot hold {} numbers", name_of(scalar.dtype())));
      }
      return real_text(scalar.dtype() == DType::float32 ? as(0.0F) : as(0.0));
  }
}

void write_tensor(const Tensor& tensor, std::string& out) {
  if (tensor.dim() == 0) {
    out += element_text(tensor);
    return;
  }
  out += '[';
  for (std::int64_t i = 0; i < tensor.size(0); ++i) {
    out += i == 0 ? "" : ", ";
    write_tensor(tensor.select(0, i), out);
  }
  out += ']';
}

void write(const Value& given, int depth, std::string& out) {
  if (depth > kDeepestNesting) {
    throw TypeError(fmt::format("JSON cannot be nested more than {} deep", kDeepestNesting));
  }
  const bool is_object = given.kind() == Value::Kind::object;
  if (is_object && given.as_object()->wire_name() == kBigIntegerWireName) {
    out += given.as_object()->to_wire().as_string();
    return;
  }
  const Value plain = is_object ? lowered(given) : Value();
  const Value& value = is_object ? plain : given;
  const char* comma = "";
  switch (value.kind()) {
    case Value::Kind::none:
      out += "null";
      break;
    case Value::Kind::boolean:
      out += value.as_bool() ? "true" : "false";
      break;
    case Value::Kind::integer:
      out += std::to_string(value.as_int());
      break;
    case Value::Kind::real:
      out += real_text(value.as_double());
      break;
    case Value::Kind::string:
      write_string(value.as_string(), out);
      break;
    case Value::Kind::tensor:
      write_tensor(value.as_tensor(), out);
      break;
    case Value::Kind::list:
    case Value::Kind::tuple:
      out += '[';
      for (const Value& item : value.items()) {
        out += std::exchange(comma, ", ");
        write(item, depth + 1, out);
      }
      out += ']';
      break;
    case Value::Kind::dict:
      out += '{';
      for (const auto& [name, item] : value.fields()) {
        out += std::exchange(comma, ", ");
        write_string(name, out);
        out += ": ";
        write(item, depth + 1, out);
      }
      out += '}';
      break;
    default:
      throw TypeError("JSON cannot hold " + value.describe());
  }
}

}  // namespace

std::string json_of(const Value& value) {
  std::string out;
  write(value, 0, out);
  return out;
}

}  // namespace hr
