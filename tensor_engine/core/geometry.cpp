#include "tensor_engine/core/geometry.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "base/error.h"
#include "tensor_engine/core/layout.h"

namespace hr {
namespace {

std::int64_t axis_of(const char* who, std::int64_t dim, std::int64_t count) {
  if (count == 0) {
    throw std::out_of_range(fmt::format("{}: the tensor has no dimensions", who));
  }
  return wrap_dim(dim, count);
}

}  // namespace

Geometry::Geometry(const Dims& sizes)
    : shape(sizes), strides(strides_in(sizes, MemoryFormat::contiguous)) {}

Geometry& Geometry::select(std::int64_t dim, std::int64_t index) {
  const std::int64_t at = axis_of("select", dim, this->dim());
  const std::int64_t length = shape[at];
  if (index < -length || index >= length) {
    throw std::out_of_range(
        fmt::format("index {} is out of range for dimension {} of size {}", index, at, length));
  }
  offset += (index < 0 ? index + length : index) * strides[at];
  shape = shape.without(at);
  strides = strides.without(at);
  return *this;
}

Geometry& Geometry::slice(std::int64_t dim, std::int64_t start, std::int64_t stop,
                          std::int64_t step) {
  if (step <= 0) {
    throw std::invalid_argument("a slice's step must be greater than zero");
  }
  const std::int64_t at = axis_of("slice", dim, this->dim());
  const std::int64_t length = shape[at];
  const auto bounded = [length](std::int64_t index) {
    return std::clamp<std::int64_t>(index < 0 ? index + length : index, 0, length);
  };
  const std::int64_t first = bounded(start);
  const std::int64_t span = std::max<std::int64_t>(bounded(stop) - first, 0);
  shape[at] = step == 1 || span == 0 ? span : (span - 1) / step + 1;
  offset += first * strides[at];
  // Only a stride that is taken is multiplied, so that none can overflow.
  strides[at] *= shape[at] > 1 ? step : 1;
  return *this;
}

Geometry& Geometry::narrow(std::int64_t dim, std::int64_t start, std::int64_t length) {
  if (shape.empty()) {
    throw Error("narrow: the tensor has no dimensions");
  }
  const std::int64_t size = shape[wrap_dim(dim, this->dim())];
  if (start < -size || start > size) {
    throw std::out_of_range(
        fmt::format("narrow: start {} is out of range for a dimension of size {}", start, size));
  }
  const std::int64_t first = start < 0 ? start + size : start;
  if (length < 0 || length > size - first) {
    throw Error(fmt::format("narrow: {} elements from {} do not fit a dimension of size {}", length,
                            start, size));
  }
  return slice(dim, first, first + length, 1);
}

Geometry& Geometry::permute(const Dims& order) {
  const auto refuse = [&] {
    throw Error(
        fmt::format("permute: {} is not an order of {} dimensions", to_string(order), dim()));
  };
  if (order.size() != shape.size()) {
    refuse();
  }
  Dims unused = shape;
  const Dims old_strides = strides;
  for (std::size_t i = 0; i < order.size(); ++i) {
    const std::int64_t from = wrap_dim(order[i], dim());
    shape[i] = std::exchange(unused[from], -1);
    strides[i] = old_strides[from];
    if (shape[i] < 0) {
      refuse();
    }
  }
  return *this;
}

Geometry& Geometry::unsqueeze(std::int64_t dim) {
  const std::int64_t at = wrap_dim(dim, this->dim() + 1);
  strides = inserted(strides, at, at < this->dim() ? shape[at] * strides[at] : 1);
  shape = inserted(shape, at, 1);
  return *this;
}

Geometry& Geometry::expand(const Dims& size) {
  const auto refuse = [&] {
    throw Error(fmt::format("expand: the shape {} does not broadcast to {}", to_string(shape),
                            to_string(size)));
  };
  if (size.size() < shape.size()) {
    refuse();
  }
  const std::size_t added = size.size() - shape.size();
  Dims new_shape = size;
  Dims new_strides = size;
  for (std::size_t i = 0; i < size.size(); ++i) {
    if (i >= added && (size[i] == -1 || size[i] == shape[i - added])) {
      new_shape[i] = shape[i - added];
      new_strides[i] = strides[i - added];
    } else if (size[i] >= 0 && (i < added || shape[i - added] == 1)) {
      new_strides[i] = 0;
    } else {
      refuse();
    }
  }
  shape = std::move(new_shape);
  strides = std::move(new_strides);
  return *this;
}

Geometry& Geometry::diagonal(std::int64_t above, std::int64_t dim1, std::int64_t dim2) {
  const std::int64_t rows = wrap_dim(dim1, dim());
  const std::int64_t columns = wrap_dim(dim2, dim());
  if (rows == columns) {
    throw Error(fmt::format("diagonal: {} and {} are the same dimension", dim1, dim2));
  }
  above = std::clamp(above, -shape[rows], shape[columns]);
  const std::int64_t row = std::max<std::int64_t>(-above, 0);
  const std::int64_t column = std::max<std::int64_t>(above, 0);
  const std::int64_t length = std::min(shape[rows] - row, shape[columns] - column);
  const std::int64_t stride = length > 1 ? strides[rows] + strides[columns] : 1;
  offset += length == 0 ? 0 : row * strides[rows] + column * strides[columns];
  shape = shape.without(std::max(rows, columns)).without(std::min(rows, columns));
  strides = strides.without(std::max(rows, columns)).without(std::min(rows, columns));
  shape.push_back(length);
  strides.push_back(stride);
  return *this;
}

Geometry& Geometry::unfold(std::int64_t dim, std::int64_t size, std::int64_t step) {
  const std::int64_t at = wrap_dim(dim, this->dim());
  const std::int64_t length = shape.empty() ? 1 : shape[at];
  if (size < 0 || size > length || step <= 0) {
    throw Error(fmt::format("unfold: a dimension of size {} has no windows of size {} and step {}",
                            length, size, step));
  }
  const std::int64_t stride = shape.empty() ? 1 : strides[at];
  if (!shape.empty()) {
    shape[at] = (length - size) / step + 1;
    strides[at] *= shape[at] > 1 ? step : 1;
  }
  shape.push_back(size);
  strides.push_back(stride);
  return *this;
}

Tensor Geometry::of(const Tensor& tensor) {
  return view_of(tensor, std::move(shape), std::move(strides), offset);
}

Dims inserted(const Dims& dims, std::int64_t index, std::int64_t value) {
  Dims result = dims;
  result.push_back(value);
  std::copy(dims.begin() + index, dims.end(), result.begin() + index + 1);
  result[index] = value;
  return result;
}

Dims shape_for(Dims shape, std::int64_t count) {
  std::int64_t* open = nullptr;
  std::int64_t known = 1;
  bool valid = true;
  for (std::int64_t& size : shape) {
    if (size == -1 && open == nullptr) {
      open = &size;
    } else {
      valid = valid && size >= 0 && !__builtin_mul_overflow(known, size, &known);
    }
  }
  if (!valid || (open == nullptr ? known != count : known == 0 || count % known != 0)) {
    throw Error(fmt::format("shape {} is {} for {} elements", to_string(shape),
                            valid && count == 0 && open != nullptr ? "ambiguous" : "invalid",
                            count));
  }
  if (open != nullptr) {
    *open = count / known;
  }
  return shape;
}

std::optional<Dims> strides_for(const Tensor& tensor, const Dims& shape) {
  if (shape == tensor.shape()) {
    return tensor.strides();
  }
  if (tensor.is_contiguous()) {
    return strides_in(shape, MemoryFormat::contiguous);
  }
  // From the back, new dimensions are cut from a run of `left` elements that are `step` apart. The
  // run takes in old dimensions as it needs them, which must go on where it ends.
  Dims strides = shape;
  std::int64_t step = 1;
  std::int64_t left = 1;
  std::size_t old = tensor.shape().size();
  for (std::size_t i = shape.size(); i-- > 0;) {
    while (left % shape[i] != 0) {
      --old;
      if (left == 1) {
        step = tensor.strides()[old];
      } else if (tensor.shape()[old] != 1 && tensor.strides()[old] != step * left) {
        return std::nullopt;
      }
      left *= tensor.shape()[old];
    }
    strides[i] = step;
    step *= shape[i];
    left /= shape[i];
  }
  return strides;
}

bool may_overlap_itself(const Dims& shape, const Dims& strides) {
  if (std::ranges::find(shape, 0) != shape.end()) {
    return false;
  }
  // Each stride must pass all that the other strides up to its own size reach together.
  for (std::size_t i = 0; i < shape.size(); ++i) {
    std::int64_t reach = 0;
    for (std::size_t j = 0; j < shape.size(); ++j) {
      if (j != i && std::abs(strides[j]) <= std::abs(strides[i])) {
        reach += (shape[j] - 1) * std::abs(strides[j]);
      }
    }
    if (shape[i] > 1 && std::abs(strides[i]) <= reach) {
      return true;
    }
  }
  return false;
}

}  // namespace hr
