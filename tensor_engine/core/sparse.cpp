#include "tensor_engine/core/sparse.h"

#include <cstring>
#include <utility>

#include "tensor_engine/core/layout.h"

namespace hr {

Tensor sparse_tensor(const Dims& shape, SparseParts parts) {
  const Tensor zero = allocate({}, parts.values.dtype(), parts.values.device());
  if (zero.device().is_cpu()) {
    std::memset(zero.raw_data(), 0, zero.nbytes());
  }
  Dims strides = shape;
  std::ranges::fill(strides, 0);
  Tensor tensor(zero.storage(), zero.dtype(), shape, strides);
  parts.indices = detached(parts.indices);
  parts.values = detached(parts.values);
  tensor.impl()->sparse = std::make_shared<SparseParts>(std::move(parts));
  return tensor;
}

}  // namespace hr
