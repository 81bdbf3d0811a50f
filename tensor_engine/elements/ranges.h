/// Elements that are a function of their position, which each functor gets as an integer and as a
/// double: int64 has no vector conversion on the CPU.
#pragma once

#include "tensor_engine/elements/scalars.h"

namespace hr::element {

struct RealSteps {
  double operator()(std::int64_t /*i*/, double at) const {
    return first + unfused_product(step, at);
  }

  double first;
  double step;
};

struct WholeSteps {
  std::int64_t operator()(std::int64_t i, double /*at*/) const {
    return plus(first, times(step, i));
  }

  std::int64_t first;
  std::int64_t step;
};

/// Each half counts from its own end, so that both ends are exact.
template <class T>
struct Spaced {
  T operator()(std::int64_t /*i*/, double at) const {
    // 0 or 1. A comparison would keep the compiler from using vectors.
    const double late = 0.5 + std::copysign(0.5, at - middle);
    return start * (1 - late) + far * late + unfused_product(step, at - last * late);
  }

  T start;
  T far;
  T step;
  double last;
  double middle;
};

template <class T>
struct SpacedPowers {
  T operator()(std::int64_t i, double at) const { return std::pow(T(base), exponents(i, at)); }

  double base;
  Spaced<T> exponents;
};

/// For each index of a padded dimension of `size`, the one that it is a copy of.
struct PaddingSources {
  std::int64_t operator()(std::int64_t i, double /*at*/) const {
    const std::int64_t at = i - before;
    const std::int64_t cut = std::max<std::int64_t>(-before, 0);
    return circular  ? cut + (at - cut + kept) % kept
           : reflect ? size - 1 - std::abs(size - 1 - std::abs(at))
                     : std::clamp<std::int64_t>(at, 0, size - 1);
  }

  std::int64_t size;
  std::int64_t before;
  std::int64_t kept;
  bool circular;
  bool reflect;
};

/// Whether an element of a matrix lies outside a triangle. Row r has its `edge` at column r + edge.
struct OutsideTriangle {
  bool operator()(std::int64_t i, double /*at*/) const {
    return (i % columns - i / columns < edge) != lower;
  }

  std::int64_t columns;
  std::int64_t edge;
  bool lower;
};

/// The rows of a triangle's `count` elements, and then their columns. Of its `rows` from `top` on,
/// all are `widest` but for the `corner` first of a lower one, or the last of an upper one.
struct TriangleIndices {
  std::int64_t operator()(std::int64_t i, double /*at*/) const {
    const std::int64_t number = i < count ? i : i - count;
    std::int64_t row = 0;
    for (std::int64_t end = rows; end - row > 1;) {
      const std::int64_t middle = row + (end - row) / 2;
      (count_before(middle) <= number ? row : end) = middle;
    }
    if (i < count) {
      return top + row;
    }
    return lower ? number - count_before(row) : columns - (count_before(row + 1) - number);
  }

  std::int64_t count_before(std::int64_t row) const {
    const std::int64_t narrow =
        lower ? std::min(row, corner) : std::max<std::int64_t>(row - rows + corner, 0);
    return row * widest - narrow * (narrow + 1) / 2 - (lower ? narrow * (corner - narrow) : 0);
  }

  std::int64_t count;
  std::int64_t top;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t widest;
  std::int64_t corner;
  bool lower;
};

/// One of these for cuda::generate.
template <class F>
struct AtPositions {
  auto operator()(std::int64_t i) const { return functor(i, static_cast<double>(i)); }

  F functor;
};

}  // namespace hr::element
