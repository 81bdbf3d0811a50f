/// Copies elements between two strided layouts in host memory.
#pragma once

#include <cstddef>

#include "tensor_engine/core/dims.h"

namespace hr {

/// The two must not overlap. Strides count elements of `item_size` bytes.
void strided_copy(std::byte* target, const Dims& target_strides, const std::byte* source,
                  const Dims& source_strides, const Dims& shape, std::size_t item_size);

}  // namespace hr
