#include "datapipes/codecs/plain_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace hr {
namespace {

using namespace std::string_view_literals;

struct Encoding {
  std::string_view mark;
  std::size_t width = 1;
  bool big_endian = false;
};

// The mark of UTF-32 starts with that of UTF-16.
constexpr std::array kEncodings = {
    Encoding{"\xEF\xBB\xBF"sv, 1, false}, Encoding{"\xFF\xFE\0\0"sv, 4, false},
    Encoding{"\0\0\xFE\xFF"sv, 4, true},  Encoding{"\xFF\xFE"sv, 2, false},
    Encoding{"\xFE\xFF"sv, 2, true},
};

Encoding encoding_of(std::string_view bytes) {
  for (const Encoding& encoding : kEncodings) {
    if (bytes.starts_with(encoding.mark)) {
      return encoding;
    }
  }
  // UTF-16 without a mark shows in the zeros beside most of its Latin letters.
  std::array<std::size_t, 2> zeros{};
  if (bytes.size() % 2 == 0 && bytes.find('\0') != std::string_view::npos) {
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      zeros[i % 2] += bytes[i] == 0 ? 1 : 0;
    }
  }
  const auto [fewer, more] = std::ranges::minmax(zeros);
  const bool wide = more > bytes.size() / 4 && fewer <= more / 8;
  return {"", wide ? 2U : 1U, zeros[0] > zeros[1]};
}

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80U >> more) | (code >> (6 * more)));
  for (int i = more - 1; i >= 0; --i) {
    text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
  }
}

std::string narrowed(std::string_view bytes, const Encoding& encoding, const std::string& subject) {
  const std::size_t width = encoding.width;
  const auto unit = [&](std::size_t at) {
    char32_t code = 0;
    for (std::size_t i = 0; i < width && at + width <= bytes.size(); ++i) {
      const std::size_t byte = encoding.big_endian ? i : width - 1 - i;
      code = code << 8 | static_cast<unsigned char>(bytes[at + byte]);
    }
    return code;
  };
  std::string text;
  for (std::size_t at = encoding.mark.size(); at < bytes.size(); at += width) {
    char32_t code = unit(at);
    if (width == 2 && (code & 0xFC00) == 0xD800 && (unit(at + 2) & 0xFC00) == 0xDC00) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    if (at + width > bytes.size() || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
      throw DataError(fmt::format("{} is UTF-{} text that is damaged at byte {}.", subject,
                                  8 * width, with_commas(at)));
    }
    append_utf8(text, code);
  }
  return text;
}

[[noreturn]] void throw_not_utf8(std::string_view text, const std::string& subject) {
  for (std::size_t number = 1;; ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!is_utf8(line)) {
      throw DataError(fmt::format("{} is not UTF-8 text: line {} is {}. Save it as UTF-8.", subject,
                                  number, quote(line.substr(0, 80))));
    }
    text.remove_prefix(line.size() + 1);
  }
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& subject) {
  const Encoding encoding = encoding_of(bytes);
  std::string text = encoding.width == 1 ? std::string(bytes.substr(encoding.mark.size()))
                                         : narrowed(bytes, encoding, subject);
  if (!is_utf8(text)) {
    throw_not_utf8(text, subject);
  }
  std::size_t kept = std::min(text.find('\r'), text.size());
  for (std::size_t i = kept; i < text.size(); ++i) {
    if (text[i] != '\r' || text[i + 1] != '\n') {
      text[kept++] = text[i] == '\r' ? '\n' : text[i];
    }
  }
  text.resize(kept);
  return text;
}

std::string unicode_encoding_of(std::string_view head) {
  const Encoding encoding = encoding_of(head);
  if (encoding.width == 1) {
    return encoding.mark.empty() ? "" : "UTF-8";
  }
  return fmt::format("UTF-{}{}", 8 * encoding.width, encoding.big_endian ? "BE" : "LE");
}

std::int64_t decode_integer(std::string_view bytes, const std::string& subject) {
  constexpr std::string_view kSpace = " \t\n\r\v\f";
  const std::string text = decode_text(bytes, subject);
  std::string_view digits = text;
  digits.remove_prefix(std::min(digits.find_first_not_of(kSpace), digits.size()));
  digits = digits.substr(0, digits.find_last_not_of(kSpace) + 1);
  if (digits.starts_with('+') && !digits.starts_with("+-")) {
    digits.remove_prefix(1);
  }
  std::int64_t number = 0;
  const auto result = std::from_chars(digits.begin(), digits.end(), number);
  if (result.ec != std::errc() || result.ptr != digits.end()) {
    throw DataError(fmt::format("{} should hold one integer of at most 64 bits, but holds {}.",
                                subject, quote(std::string_view(text).substr(0, 80))));
  }
  return number;
}

}  // namespace hr
