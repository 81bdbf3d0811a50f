/// How the layers' sources check their settings and make their weights.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "tensor_engine/api/operators.h"
#include "tensor_engine/nn/init.h"

namespace hr::nn {

template <class... T>
void expect(bool condition, fmt::format_string<T...> message, T&&... values) {
  if (!condition) {
    throw std::invalid_argument(fmt::format(message, std::forward<T>(values)...));
  }
}

/// Its elements are not set. It is undefined if it is not `wanted`.
inline Tensor new_weight(const Dims& shape, bool wanted = true) {
  expect(std::ranges::all_of(shape, [](std::int64_t size) { return size >= 0; }),
         "a layer's sizes may not be negative, but a weight would be {}", to_string(shape));
  return wanted ? empty(shape) : Tensor();
}

inline Tensor constant_weight(const Dims& shape, double value, bool wanted = true) {
  const Tensor weight = new_weight(shape, wanted);
  return wanted ? init::constant_(weight, value) : weight;
}

/// Uniform, within 1 / sqrt(fan) of zero.
inline Tensor drawn_weight(const Dims& shape, std::int64_t fan, bool wanted = true) {
  const Tensor weight = new_weight(shape, wanted);
  const double bound = fan > 0 ? 1 / std::sqrt(static_cast<double>(fan)) : 0;
  return wanted ? init::uniform_(weight, -bound, bound) : weight;
}

}  // namespace hr::nn
