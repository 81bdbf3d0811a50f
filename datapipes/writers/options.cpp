#include "datapipes/writers/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/text.h"

namespace hr {
namespace {

constexpr std::array<std::string_view, 5> kNames = {"tar", "tar.zst", "zip", "tfrecord", "folder"};

}  // namespace

ShardFormat parse_shard_format(std::string_view name) {
  const auto* const found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    throw std::invalid_argument(
        fmt::format("the format must be one of {}, not {}", fmt::join(kNames, ", "), quote(name)));
  }
  return static_cast<ShardFormat>(found - kNames.begin());
}

std::string_view name_of(ShardFormat format) {
  return kNames.at(static_cast<std::size_t>(format));
}

}  // namespace hr
