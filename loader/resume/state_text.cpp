#include "loader/resume/state_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace hr {
namespace {

void write_string(std::string_view text, std::string& out) {
  out += '"';
  for (const char letter : text) {
    if (letter == '"' || letter == '\\' || static_cast<unsigned char>(letter) < 0x20) {
      out += fmt::format("\\u{:04x}", static_cast<int>(letter));
    } else {
      out += letter;
    }
  }
  out += '"';
}

void write_json(const Value& value, std::string& out) {
  if (value.kind() == Value::Kind::dict) {
    std::vector<const Dict::value_type*> fields;
    for (const auto& field : value.fields()) {
      fields.push_back(&field);
    }
    std::ranges::sort(fields, [](const auto* a, const auto* b) { return a->first < b->first; });
    out += '{';
    for (const auto* field : fields) {
      out += field == fields.front() ? "" : ",";
      write_string(field->first, out);
      out += ':';
      write_json(field->second, out);
    }
    out += '}';
  } else if (value.is_sequence()) {
    out += '[';
    for (const Value& item : value.items()) {
      out += &item == value.items().data() ? "" : ",";
      write_json(item, out);
    }
    out += ']';
  } else if (value.kind() == Value::Kind::string) {
    write_string(value.as_string(), out);
  } else if (value.kind() == Value::Kind::integer) {
    out += std::to_string(value.as_int());
  } else if (value.kind() == Value::Kind::boolean) {
    out += value.as_bool() ? "true" : "false";
  } else if (value.kind() == Value::Kind::real && std::isfinite(value.as_double())) {
    out += fmt::format("{:.16e}", value.as_double());
  } else {
    out += "null";
  }
}

}  // namespace

std::string state_text(const Value& state) {
  std::string text;
  write_json(state, text);
  return text;
}

}  // namespace hr
