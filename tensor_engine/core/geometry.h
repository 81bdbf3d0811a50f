/// The arithmetic of views, apart from any memory.
#pragma once

#include <cstdint>
#include <optional>

#include "tensor_engine/core/tensor.h"

namespace hr {

/// Each change is that of the operator of its name, with its errors, and returns this.
struct Geometry {
  explicit Geometry(const Tensor& tensor)
      : shape(tensor.shape()), strides(tensor.strides()), offset(tensor.storage_offset()) {}

  /// Contiguous.
  explicit Geometry(const Dims& sizes);

  Geometry& select(std::int64_t dim, std::int64_t index);
  Geometry& slice(std::int64_t dim, std::int64_t start, std::int64_t stop, std::int64_t step);
  Geometry& narrow(std::int64_t dim, std::int64_t start, std::int64_t length);
  Geometry& permute(const Dims& order);
  Geometry& unsqueeze(std::int64_t dim);
  Geometry& expand(const Dims& size);
  Geometry& diagonal(std::int64_t above, std::int64_t dim1, std::int64_t dim2);
  Geometry& unfold(std::int64_t dim, std::int64_t size, std::int64_t step);

  /// The view of `tensor`'s storage. It uses this up.
  Tensor of(const Tensor& tensor);

  std::int64_t dim() const { return static_cast<std::int64_t>(shape.size()); }

  Dims shape;
  Dims strides;
  std::int64_t offset = 0;
};

/// `dims` with `value` put in at `index`.
Dims inserted(const Dims& dims, std::int64_t index, std::int64_t value);

/// `shape` with its -1 worked out. Throws Error unless it then has `count` elements.
Dims shape_for(Dims shape, std::int64_t count);

/// The strides that show the elements of `tensor`, in order, in `shape`, if there are any.
std::optional<Dims> strides_for(const Tensor& tensor, const Dims& shape);

/// False only if each element surely has an address of its own.
bool may_overlap_itself(const Dims& shape, const Dims& strides);

}  // namespace hr
