#include "tensor_engine/core/dims.h"

#include <fmt/format.h>

#include <stdexcept>

namespace hr {

void Dims::spill(std::int64_t value) {
  if (many_.empty()) {
    many_.assign(few_.begin(), few_.end());
  }
  many_.push_back(value);
}

Dims Dims::prepended(std::int64_t value) const {
  Dims result{value};
  for (const std::int64_t next : *this) {
    result.push_back(next);
  }
  return result;
}

Dims Dims::without(std::size_t index) const {
  Dims result;
  for (std::size_t i = 0; i < size(); ++i) {
    if (i != index) {
      result.push_back((*this)[i]);
    }
  }
  return result;
}

std::string to_string(const Dims& dims) {
  return fmt::format("[{}]", fmt::join(dims.begin(), dims.end(), ", "));
}

std::int64_t element_count(const Dims& shape) {
  // Leaves room to multiply by any item size. Zeros count as ones here, so that the strides of
  // an empty tensor cannot overflow either.
  constexpr std::int64_t kMost = std::int64_t{1} << 58;
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(count, std::max<std::int64_t>(size, 1), &count) ||
        count > kMost) {
      throw std::invalid_argument("shape " + to_string(shape) + " is negative or too large");
    }
    empty = empty || size == 0;
  }
  return empty ? 0 : count;
}

Dims contiguous_strides(const Dims& shape) {
  element_count(shape);
  Dims strides = shape;
  std::int64_t step = 1;
  for (std::size_t i = shape.size(); i-- > 0;) {
    strides[i] = step;
    step *= std::max<std::int64_t>(shape[i], 1);
  }
  return strides;
}

}  // namespace hr
