#include "datapipes/remote/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/url.h"

namespace hr::remote {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

std::optional<std::uint64_t> number_in(std::string_view text, int base) {
  std::uint64_t number = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number, base);
  const bool whole = result.ec == std::errc() && result.ptr == text.data() + text.size();
  return whole && number <= INT64_MAX ? std::optional(number) : std::nullopt;
}

/// Removes and returns what stands before the first of `stops`.
std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view part = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(part.size());
  return part;
}

std::optional<std::string> entity(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, const char*>, 5> kNamed = {
      {{"amp", "&"}, {"lt", "<"}, {"gt", ">"}, {"quot", "\""}, {"apos", "'"}}};
  for (const auto& [known, text] : kNamed) {
    if (name == known) {
      return text;
    }
  }
  const std::optional<std::uint64_t> code = name.starts_with("#x")  ? number_in(name.substr(2), 16)
                                            : name.starts_with('#') ? number_in(name.substr(1), 10)
                                                                    : std::nullopt;
  if (!code || *code > 0x10FFFF) {
    return std::nullopt;
  }
  const int more = *code < 0x80 ? 0 : *code < 0x800 ? 1 : *code < 0x10000 ? 2 : 3;
  std::string utf8(1, static_cast<char>((more == 0 ? 0 : 0xFF80U >> more) | *code >> (6 * more)));
  for (int i = more - 1; i >= 0; --i) {
    utf8 += static_cast<char>(0x80 | (*code >> (6 * i) & 0x3F));
  }
  return utf8;
}

}  // namespace

std::string lowered_ascii(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return lower;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::optional<std::uint64_t> whole_number(std::string_view text) {
  return number_in(text, 10);
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
        std::string_view("-._~").find(c) != kNone || kept.find(c) != kNone) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  return encoded;
}

std::string percent_decoded(std::string_view text, bool plus_is_space) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool escape = text[i] == '%' && i + 2 < text.size();
    if (const auto code = escape ? number_in(text.substr(i + 1, 2), 16) : std::nullopt) {
      decoded += static_cast<char>(*code);
      i += 2;
    } else {
      decoded += plus_is_space && text[i] == '+' ? ' ' : text[i];
    }
  }
  return decoded;
}

UrlParts UrlParts::of(std::string_view url) {
  UrlParts parts{lowered_ascii(scheme_of(url))};
  url.remove_prefix(parts.scheme.empty() ? 0 : parts.scheme.size() + 3);
  const std::string_view authority = take_until(url, "/?");
  const std::size_t at = authority.rfind('@');
  parts.userinfo = authority.substr(0, at == kNone ? 0 : at);
  parts.host = lowered_ascii(authority.substr(at + 1));
  parts.path = take_until(url, "?");
  parts.query = url.substr(url.empty() ? 0 : 1);
  return parts;
}

ContentRange ContentRange::of(std::string_view header) {
  const std::size_t slash = header.find('/');
  if (!header.starts_with("bytes") || slash == kNone) {
    return {};
  }
  std::string_view range = header.substr(6);
  return {whole_number(trimmed(take_until(range, "-/"))), whole_number(header.substr(slash + 1))};
}

std::string bare_etag(std::string_view etag) {
  std::string bare(etag.substr(etag.starts_with("W/") ? 2 : 0));
  std::erase(bare, '"');
  return bare;
}

std::vector<std::string_view> xml_elements(std::string_view xml, std::string_view name) {
  const std::string open = fmt::format("<{}>", name);
  const std::string close = fmt::format("</{}>", name);
  std::vector<std::string_view> found;
  for (std::size_t start = xml.find(open); start != kNone; start = xml.find(open, start)) {
    start += open.size();
    const std::size_t end = xml.find(close, start);
    if (end == kNone) {
      break;
    }
    found.push_back(xml.substr(start, end - start));
    start = end;
  }
  return found;
}

std::string xml_text(std::string_view xml, std::string_view name) {
  const std::vector<std::string_view> found = xml_elements(xml, name);
  std::string text;
  for (std::string_view rest = found.empty() ? "" : found.front(); !rest.empty();) {
    const std::size_t end = rest[0] == '&' ? rest.substr(0, 12).find(';') : kNone;
    const auto meant = end == kNone ? std::nullopt : entity(rest.substr(1, end - 1));
    text += meant ? std::string_view(*meant) : rest.substr(0, 1);
    rest.remove_prefix(meant ? end + 1 : 1);
  }
  return text;
}

std::optional<std::map<std::string, std::string>> ini_section(std::string_view text,
                                                              std::string_view section) {
  std::optional<std::map<std::string, std::string>> keys;
  text.remove_prefix(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  bool inside = false;
  std::string parent;
  std::size_t parent_indent = 0;
  while (!text.empty()) {
    const std::string_view raw = take_until(text, "\n");
    text.remove_prefix(text.empty() ? 0 : 1);
    std::string_view line = trimmed(raw);
    if (line.starts_with('[')) {
      inside = trimmed(line.substr(1, line.find(']') - 1)) == section;
      if (inside && !keys) {
        keys.emplace();
      }
      parent.clear();
    } else if (inside && line.find('=') != kNone && line[0] != '#' && line[0] != ';') {
      const std::string key = lowered_ascii(trimmed(take_until(line, "=")));
      const std::string_view value = trimmed(line.substr(1));
      const std::size_t indent = raw.find_first_not_of(" \t");
      if (parent.empty() || indent <= parent_indent) {
        parent = value.empty() ? key : "";
        parent_indent = indent;
        keys->emplace(key, value);
      } else if (parent == "s3") {
        (*keys)[key] = value;
      }
    }
  }
  return keys;
}

std::optional<std::chrono::system_clock::time_point> iso_time(std::string_view text) {
  namespace chrono = std::chrono;
  bool valid = true;
  const auto field = [&](std::size_t at, std::size_t digits) {
    const auto number =
        at + digits <= text.size() ? whole_number(text.substr(at, digits)) : std::nullopt;
    valid = valid && number;
    return static_cast<unsigned>(number.value_or(0));
  };
  // The clock counts nanoseconds in 64 bits, which end in 2262.
  const chrono::year year(static_cast<int>(std::clamp(field(0, 4), 1970U, 2200U)));
  const chrono::year_month_day date(year, chrono::month(field(5, 2)), chrono::day(field(8, 2)));
  chrono::seconds time(field(11, 2) * 3600 + field(14, 2) * 60 + field(17, 2));
  if (const std::size_t sign = text.find_first_of("+-", 19); sign != kNone) {
    const chrono::minutes zone(field(sign + 1, 2) * 60 +
                               (text.size() > sign + 3 ? field(text.size() - 2, 2) : 0));
    time += text[sign] == '+' ? -zone : zone;
  }
  if (!valid || !date.ok()) {
    return std::nullopt;
  }
  return chrono::sys_days(date) + time;
}

}  // namespace hr::remote
