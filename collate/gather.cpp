#include "collate/gather.h"

#include <cstring>

namespace hr {

Tensor gather_rows(const Tensor& table, std::span<const std::int64_t> indices,
                   Allocator& allocator) {
  Dims shape = table.shape();
  shape[0] = std::ssize(indices);
  Tensor batch = Tensor::empty(shape, table.dtype(), allocator);
  if (batch.numel() == 0) {
    return batch;
  }
  if (!table.select(0, 0).is_contiguous()) {
    for (std::size_t i = 0; i < indices.size(); ++i) {
      batch.select(0, static_cast<std::int64_t>(i)).copy_(table.select(0, indices[i]));
    }
    return batch;
  }
  const std::size_t size = batch.nbytes() / indices.size();
  const auto step = table.strides()[0] * static_cast<std::int64_t>(item_size(table.dtype()));
  const std::byte* rows = table.raw_data();
  std::byte* target = batch.raw_data();
  constexpr std::size_t kAhead = 2;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    if (i + kAhead < indices.size()) {
      prefetch_row(rows + indices[i + kAhead] * step, size);
    }
    std::memcpy(target + i * size, rows + indices[i] * step, size);
  }
  return batch;
}

}  // namespace hr
