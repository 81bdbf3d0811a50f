/// Collation without samples, for datasets that are rows of tensors.
#pragma once

#include <cstdint>
#include <span>

#include "tensor_engine/core/tensor.h"

namespace hr {

/// The rows of `table` at `indices`, stacked. Each index is at least 0 and below `table.size(0)`.
Tensor gather_rows(const Tensor& table, std::span<const std::int64_t> indices,
                   Allocator& allocator);

}  // namespace hr
