/// Sorts names without moving them.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "datapipes/storage/string_list.h"

namespace hr {

/// The indices of `names`, in the order of their bytes.
inline std::vector<std::size_t> sorted_order(const StringList& names) {
  std::vector<std::size_t> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&names](std::size_t i) { return names[i]; });
  return order;
}

}  // namespace hr
