/// Sorts names without moving them.
#pragma once

#include <endian.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "datapipes/storage/string_list.h"

namespace hr {

/// The indices of `names`, in the order of their bytes.
inline std::vector<std::size_t> sorted_order(const StringList& names) {
  std::string_view common = names.empty() ? "" : names[0];
  for (std::size_t i = 1; i < names.size(); ++i) {
    const std::string_view name = names[i];
    common = {common.begin(), std::ranges::mismatch(common, name).in1};
  }
  // The eight bytes after the shared start settle nearly every comparison.
  std::vector<std::pair<std::uint64_t, std::size_t>> keyed(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::uint64_t key = 0;
    names[i].copy(reinterpret_cast<char*>(&key), sizeof key, common.size());
    keyed[i] = {be64toh(key), i};
  }
  std::ranges::sort(keyed, [&names](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : names[a.second] < names[b.second];
  });
  std::vector<std::size_t> order(keyed.size());
  std::ranges::transform(keyed, order.begin(), [](const auto& pair) { return pair.second; });
  return order;
}

}  // namespace hr
