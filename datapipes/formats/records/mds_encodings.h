/// The samples of Mosaic's MDS format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "value/value.h"

namespace hr {

struct MdsColumn {
  std::string name;
  /// As the index has it: "jpeg", "ndarray:uint8:28,28".
  std::string encoding;
  /// Absent where each sample states it.
  std::optional<std::uint64_t> size;

  bool operator==(const MdsColumn&) const = default;
};

/// A dict of the columns at the places `chosen`, whose bytes share `sample`. Throws Unreadable.
Value decode_mds_sample(const Buffer& sample, const std::vector<MdsColumn>& columns,
                        const std::vector<std::size_t>& chosen);

}  // namespace hr
