#include "tensor_engine/ops/sparse/entries.h"

#include "tensor_engine/api/sparse_operators.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {

SparseParts parts_of(const Tensor& tensor, std::string_view op) {
  require(tensor.is_sparse(), "{}: the tensor is not sparse", op);
  const SparseParts& parts = *tensor.impl()->sparse;
  return {detached(parts.indices), detached(parts.values), parts.coalesced};
}

SparseParts entries_of(const Tensor& tensor, bool distinct) {
  const bool recorded = is_grad_enabled() && !dispatch::modes().in_kernel && tensor.requires_grad();
  if (!distinct && !recorded) {
    return parts_of(tensor, "sparse");
  }
  const Tensor merged = coalesce(tensor);
  return {indices(merged), values(merged), true};
}

Tensor from_entries(const Dims& shape, const SparseParts& entries) {
  return _sparse_from(entries.indices, entries.values, shape, entries.coalesced);
}

Tensor place_numbers(const Tensor& indices, const Dims& shape) {
  Tensor numbers = zeros({indices.size(1)}, {.dtype = DType::int64, .device = indices.device()});
  for (std::int64_t dim = 0; dim < indices.size(0); ++dim) {
    numbers = add(select(indices, 0, dim), numbers, shape[dim]);
  }
  return numbers;
}

Tensor values_at(const Tensor& tensor, const Tensor& indices) {
  const std::int64_t count = indices.size(1);
  const std::int64_t sparse_dims = indices.size(0);
  if (!tensor.is_sparse()) {
    return sparse_dims > 0 ? index(tensor, unbind(indices))
                           : expand(tensor, tensor.shape().prepended(count));
  }
  const SparseParts entries = entries_of(tensor, true);
  if (entries.indices.size(0) != sparse_dims) {
    return values_at(to_dense(tensor), indices);
  }
  // One more entry, of zeros, stands for every place that is not stored.
  Dims blank = entries.values.shape();
  blank[0] = 1;
  const Tensor stored = place_numbers(entries.indices, tensor.shape());
  const Tensor wanted = place_numbers(indices, tensor.shape());
  const Tensor rows = searchsorted(stored, wanted);
  const Tensor found = index_select(cat({stored, new_full(stored, {1}, -1)}), 0, rows) == wanted;
  return index_select(cat({entries.values, new_zeros(entries.values, blank)}), 0,
                      where(found, rows, stored.numel()));
}

void add_entries(const Tensor& dense, const Tensor& sparse, const Scalar& alpha) {
  const SparseParts entries = entries_of(sparse, false);
  const Tensor added = to(entries.values, dense.dtype());
  if (entries.indices.size(0) == 0) {
    add_(dense, sum(added, 0, false, dense.dtype()), alpha);
  } else if (entries.indices.size(0) == 1) {
    index_add_(dense, 0, select(entries.indices, 0, 0), added, alpha);
  } else {
    index_put_(dense, unbind(entries.indices), add(zeros_like(added), added, alpha), true);
  }
}

}  // namespace hr::ops
