/// Tensors that store only some of their elements, in coordinate (COO) form.
///
/// Note [Sparse tensors]
/// A sparse tensor has its true shape, and strides of zero over a storage of one element, which
/// counts its versions. `raw_data` refuses it, so no code for dense tensors can misread it. Its
/// elements are in its parts, which a write replaces whole. The call path hands each call that has
/// a sparse argument to the rules in ops/sparse, which compute on the parts with dense operators.
#pragma once

#include "tensor_engine/core/tensor.h"

namespace hr {

/// Neither tensor has a history.
struct SparseParts {
  /// int64, with a row for each sparse dimension and a column for each stored entry.
  Tensor indices;

  /// A row for each entry, which has the other dimensions. Entries at one place add up.
  Tensor values;

  /// The places are distinct, and in row-major order.
  bool coalesced = false;
};

/// The caller vouches that the parts fit the shape.
Tensor sparse_tensor(const Dims& shape, SparseParts parts);

}  // namespace hr
