#include "datapipes/storage/path.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <utility>

#include "base/recycling.h"
#include "base/text.h"
#include "base/url.h"

namespace hr {
namespace {

constexpr std::uint64_t kMostExpansions = 1'000'000;

std::optional<std::uint64_t> number_in(std::string_view digits) {
  std::uint64_t number = 0;
  const auto result = std::from_chars(digits.begin(), digits.end(), number);
  return result.ec == std::errc() && result.ptr == digits.end() ? std::optional(number)
                                                                : std::nullopt;
}

/// What the text between two braces stands for. It stops one past the limit.
std::vector<std::string> choices_in(std::string_view text) {
  std::vector<std::string> choices;
  if (text.find(',') != std::string_view::npos) {
    for (std::size_t start = 0; start <= text.size();) {
      const std::size_t end = std::min(text.find(',', start), text.size());
      choices.emplace_back(text.substr(start, end - start));
      start = end + 1;
    }
    return choices;
  }
  const std::size_t dots = std::min(text.find(".."), text.size());
  const std::string_view from = text.substr(0, dots);
  const std::string_view to = text.substr(std::min(dots + 2, text.size()));
  const std::optional<std::uint64_t> first = number_in(from);
  const std::optional<std::uint64_t> last = number_in(to);
  if (!first || !last) {
    return {"{" + std::string(text) + "}"};
  }
  const bool padded = (from.size() > 1 && from[0] == '0') || (to.size() > 1 && to[0] == '0');
  const std::size_t width = padded ? std::max(from.size(), to.size()) : 1;
  for (std::uint64_t n = *first; choices.size() <= kMostExpansions; n = n < *last ? n + 1 : n - 1) {
    choices.push_back(fmt::format("{:0{}}", n, width));
    if (n == *last) {
      break;
    }
  }
  return choices;
}

}  // namespace

std::string join_path(std::string_view folder, std::string_view name) {
  const std::string_view query = folder.substr(without_query(folder).size());
  folder.remove_suffix(query.size());
  return spare_string({folder, folder.empty() || folder.ends_with('/') ? "" : "/", name, query});
}

std::string_view base_name(std::string_view path) {
  path = without_query(path);
  return path.substr(path.rfind('/') + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return lower;
}

std::string extension_of(std::string_view path) {
  const std::string_view name = base_name(path);
  const std::size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? std::string() : lower_case(name.substr(dot + 1));
}

bool is_litter(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.starts_with("._") || name == ".DS_Store" || name == "Thumbs.db" ||
         name == "__MACOSX" || path.starts_with("__MACOSX/") ||
         path.find("/__MACOSX/") != std::string_view::npos;
}

std::vector<std::string> expand_braces(const std::string& pattern) {
  std::vector<std::string> results = {""};
  for (std::string_view rest = pattern; !rest.empty();) {
    const std::size_t close = std::min(rest.find('}'), rest.size() - 1);
    const std::size_t open = rest[close] == '}' ? rest.rfind('{', close) : std::string_view::npos;
    const std::string_view before = rest.substr(0, std::min(open, close + 1));
    const std::vector<std::string> choices =
        open == std::string_view::npos ? std::vector<std::string>{""}
                                       : choices_in(rest.substr(open + 1, close - open - 1));
    if (results.size() * choices.size() > kMostExpansions) {
      throw std::invalid_argument(fmt::format("{} stands for more than {} paths",
                                              quote(public_name(pattern)),
                                              with_commas(kMostExpansions)));
    }
    std::vector<std::string> longer;
    for (const std::string& start : results) {
      for (const std::string& choice : choices) {
        longer.push_back(fmt::format("{}{}{}", start, before, choice));
      }
    }
    results = std::move(longer);
    rest.remove_prefix(close + 1);
  }
  return results;
}

}  // namespace hr
