/// Reads the equation of an `einsum`.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tensor_engine/core/dims.h"

namespace hr::ops {

/// A label for each dimension. A letter's is its code, and those of an ellipsis are negative,
/// counted from its right end.
struct Subscripts {
  std::vector<Dims> inputs;
  Dims output;
};

/// `ranks` has the number of dimensions of each operand. Throws Error.
Subscripts parse_subscripts(std::string_view equation, std::span<const std::int64_t> ranks);

}  // namespace hr::ops
