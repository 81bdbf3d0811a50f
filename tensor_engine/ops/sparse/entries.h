/// The stored entries of a sparse tensor, for the operators that compute on them.
#pragma once

#include <string_view>

#include "tensor_engine/core/scalar.h"
#include "tensor_engine/core/sparse.h"

namespace hr::ops {

/// Throws Error, which names `op`, unless the tensor is sparse.
SparseParts parts_of(const Tensor& tensor, std::string_view op);

/// The parts, with values that carry the tensor's history. They are coalesced if `distinct`, and
/// where a gradient is recorded, since that belongs to a place and not to an entry.
SparseParts entries_of(const Tensor& tensor, bool distinct);

/// A sparse tensor whose history is that of the values.
Tensor from_entries(const Dims& shape, const SparseParts& entries);

/// The number of each entry's place among the leading dimensions of `shape`, in row-major order.
Tensor place_numbers(const Tensor& indices, const Dims& shape);

/// What a dense or sparse tensor holds at the places of `indices`.
Tensor values_at(const Tensor& tensor, const Tensor& indices);

/// `dense += alpha * sparse`, for tensors of one shape.
void add_entries(const Tensor& dense, const Tensor& sparse, const Scalar& alpha);

}  // namespace hr::ops
