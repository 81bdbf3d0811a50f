/// The small languages of HTTP and S3. None of these throws, whatever it is given.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hr::remote {

std::string lowered_ascii(std::string_view text);
std::string_view trimmed(std::string_view text);
std::optional<std::uint64_t> whole_number(std::string_view text);

/// Escapes all but letters, digits, "-._~" and the characters of `kept`.
std::string percent_encoded(std::string_view text, std::string_view kept = {});
std::string percent_decoded(std::string_view text, bool plus_is_space = false);

/// "https://user:word@host:80/a?b" is "https", "user:word", "host:80", "/a" and "b".
struct UrlParts {
  std::string scheme;
  std::string userinfo;
  std::string host;
  std::string path;
  std::string query;

  static UrlParts of(std::string_view url);

  std::string origin() const { return scheme + "://" + host; }
};

/// "bytes 5-9/20", "bytes */20" or "bytes 5-9/*".
struct ContentRange {
  std::optional<std::uint64_t> first;
  std::optional<std::uint64_t> size;

  static ContentRange of(std::string_view header);
};

/// An ETag without its quotes and weakness mark.
std::string bare_etag(std::string_view etag);

/// What stands inside each `<name>…</name>`. S3's answers need no more of XML than this.
std::vector<std::string_view> xml_elements(std::string_view xml, std::string_view name);

/// The first one's text with its entities replaced, or "".
std::string xml_text(std::string_view xml, std::string_view name);

/// The keys of `[section]` in an AWS config file. Those indented under "s3 =" count as its own,
/// and those under other services do not. Nothing if there is no such section.
std::optional<std::map<std::string, std::string>> ini_section(std::string_view text,
                                                              std::string_view section);

/// "2030-01-02T03:04:05Z", with any fraction and zone.
std::optional<std::chrono::system_clock::time_point> iso_time(std::string_view text);

}  // namespace hr::remote
