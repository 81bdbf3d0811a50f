/// Collation without samples, for datasets that are rows of tensors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "tensor_engine/core/tensor.h"

namespace hr {

/// The processor cannot guess where a shuffled row is, so it is told a little ahead.
inline void prefetch_row(const void* row, std::size_t size) {
  for (std::size_t at = 0; at < std::min<std::size_t>(size, 1024); at += 64) {
    __builtin_prefetch(static_cast<const std::byte*>(row) + at);
  }
}

/// The rows of `table` at `indices`, stacked. Each index is at least 0 and below `table.size(0)`.
Tensor gather_rows(const Tensor& table, std::span<const std::int64_t> indices,
                   Allocator& allocator);

}  // namespace hr
