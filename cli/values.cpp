#include "cli/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <stdexcept>

#include "base/limit_names.h"
#include "base/text.h"
#include "datapipes/storage/path.h"

namespace hr::cli {
namespace {

[[noreturn]] void refuse(std::string_view flag, std::string_view wanted, std::string_view given) {
  throw std::invalid_argument(fmt::format("{} takes {}, not {}", flag, wanted, quote(given)));
}

/// Takes a number off the start of `text`.
template <class Number>
bool take(std::string_view& text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  text = {end, text.end()};
  return error == std::errc();
}

std::pair<std::string, std::string> cut_at_equals(const std::string& item) {
  const std::size_t at = item.find('=');
  return {item.substr(0, at), at == std::string::npos ? "" : item.substr(at + 1)};
}

}  // namespace

std::uint64_t parse_size(std::string_view flag, const std::string& text) {
  const std::string lower = lower_case(text);
  std::string_view unit = lower;
  double size = 0;
  const bool is_number = take(unit, size);
  unit.remove_prefix(unit.starts_with(' ') ? 1 : 0);
  unit.remove_suffix(unit.ends_with('b') ? 1 : 0);
  const std::size_t power = unit.empty() ? 0 : std::string_view("kmgt").find(unit.front()) + 1;
  unit.remove_prefix(power > 0 ? 1 : 0);
  size *= std::pow(unit == "i" ? 1024 : 1000, power);
  if (!is_number || !(unit.empty() || (unit == "i" && power > 0)) || !(size >= 1 && size < 1e18)) {
    refuse(flag, "a size such as 500MB", text);
  }
  return static_cast<std::uint64_t>(std::llround(size));
}

void parse_splits(const std::vector<std::string>& items, ConvertArguments& arguments) {
  double total = 0;
  for (const std::string& item : items) {
    const auto [name, number] = cut_at_equals(item);
    std::string_view rest = number;
    double share = 0;
    const bool plain = !name.empty() && !name.starts_with('.') && printable(name) == name &&
                       name.find('/') == std::string::npos;
    if (!plain || !take(rest, share) || !rest.empty() || !(share > 0 && share <= 1)) {
      refuse("--split", "shares such as train=0.9,val=0.1 (--from-split chooses one to read)",
             item);
    }
    if (std::ranges::count(arguments.splits, name, &std::pair<std::string, double>::first) > 0) {
      throw std::invalid_argument("--split names " + quote(name) + " twice");
    }
    arguments.splits.emplace_back(name, share);
    total += share;
  }
  if (!items.empty() && std::abs(total - 1) > 1e-6) {
    throw std::invalid_argument(fmt::format("the shares of --split add up to {:g}, not 1", total));
  }
}

void parse_part(const std::string& text, ConvertArguments& arguments) {
  std::string_view rest = text;
  bool good = take(rest, arguments.part) && rest.starts_with('/');
  rest.remove_prefix(good ? 1 : 0);
  good = good && take(rest, arguments.parts) && rest.empty();
  if (!good || arguments.part >= arguments.parts || arguments.parts > 100'000) {
    refuse("--part", "I/N, with I from 0 to N-1 and N at most 100,000", text);
  }
}

void parse_formats(const std::vector<std::string>& names, ConvertArguments& arguments) {
  const std::map<std::string, MediaFormat> images = {{"jpeg", MediaFormat::jpeg},
                                                     {"jpg", MediaFormat::jpeg},
                                                     {"png", MediaFormat::png},
                                                     {"webp", MediaFormat::webp}};
  bool has_container = false;
  for (const std::string& name : names) {
    const auto image = images.find(name);
    if (image == images.end() ? std::exchange(has_container, true)
                              : arguments.images.format.has_value()) {
      throw std::invalid_argument("--format takes at most one container and one image format");
    }
    if (image == images.end()) {
      arguments.writer.format = parse_shard_format(name);
    } else {
      arguments.images.format = image->second;
    }
  }
}

void parse_types(const std::vector<std::string>& items, OpenOptions& options) {
  for (const std::string& item : items) {
    options.types.insert(cut_at_equals(item));
  }
}

void apply_limits(const std::vector<std::string>& items) {
  Limits chosen = limits();
  for (const std::string& item : items) {
    const auto [name, size] = cut_at_equals(item);
    limit_named(chosen, name) = parse_size("--limit " + name, size);
  }
  set_limits(chosen);
}

}  // namespace hr::cli
