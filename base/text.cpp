#include "base/text.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <array>

#include "base/url.h"

namespace hr {
namespace {

struct Character {
  char32_t code = 0;
  std::size_t length = 0;  // 0 where the bytes are not UTF-8
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) {
    return {lead, 1};
  }
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) {
    return {};
  }
  char32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) {
      return {};
    }
    code = code << 6 | (next & 0x3F);
  }
  constexpr std::array<char32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < kSmallest[length] || code > 0x10FFFF || surrogate) {
    return {};
  }
  return {code, length};
}

bool is_control(char32_t code) {
  const bool reverses_text =
      (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || reverses_text;
}

}  // namespace

std::string printable(std::string_view text) {
  // A URL may hold a password or a signature.
  const std::string without_secrets = scheme_of(text).empty() ? "" : public_name(text);
  text = without_secrets.empty() ? text : without_secrets;
  std::string result;
  while (!text.empty()) {
    const Character next = first_character(text);
    if (next.length == 0 || is_control(next.code)) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
      text.remove_prefix(1);
    } else {
      result += text.substr(0, next.length);
      text.remove_prefix(next.length);
    }
  }
  return result;
}

std::string quote(std::string_view text) {
  return "'" + printable(text) + "'";
}

std::string with_commas(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) {
    digits.insert(end - 3, 1, ',');
  }
  return digits;
}

bool is_utf8(std::string_view text) {
  return simdjson::validate_utf8(text.data(), text.size());
}

}  // namespace hr
