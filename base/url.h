/// Tells URLs from paths, and keeps their secrets out of sight.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace hr {

/// The "s3" of "s3://bucket/key", or "" for a path.
inline std::string_view scheme_of(std::string_view path) {
  const auto in_scheme = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '+' ||
           c == '-' || c == '.' || c == '_';
  };
  const auto end =
      static_cast<std::size_t>(std::ranges::find_if_not(path, in_scheme) - path.begin());
  return path.substr(0, path.substr(end).starts_with("://") ? end : 0);
}

inline bool is_http(std::string_view path) {
  const std::string_view scheme = scheme_of(path);
  const auto same = [](char given, char lower) { return (given | ' ') == lower; };
  return std::ranges::equal(scheme, std::string_view("http"), same) ||
         std::ranges::equal(scheme, std::string_view("https"), same);
}

/// An HTTP URL up to its "?". In any other path, that is a letter like the rest.
inline std::string_view without_query(std::string_view path) {
  return is_http(path) ? path.substr(0, path.find('?')) : path;
}

/// `path` as it may be shown or stored: a URL loses its "user:password@" and its query, which
/// may be a signature. Anything else stays as it is.
inline std::string public_name(std::string_view path) {
  const std::size_t scheme = scheme_of(path).size();
  if (scheme == 0) {
    return std::string(path);
  }
  std::string name(without_query(path));
  const std::size_t host = scheme + 3;
  const std::size_t at = name.rfind('@', name.find('/', host));
  // The "container@account" of Azure is a place, and no secret.
  if (at != std::string::npos && (is_http(path) || name.find(':', host) < at)) {
    name.erase(host, at + 1 - host);
  }
  return name;
}

}  // namespace hr
