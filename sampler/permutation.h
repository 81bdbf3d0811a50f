/// Shuffling as arithmetic.
#pragma once

#include <array>
#include <cstdint>

#include "base/philox.h"

namespace hr {

/// A keyed bijection on [0, size), computed on demand, so that a shuffle needs no memory
/// and any position can be reached at once. Immutable, and safe to share between threads.
class Permutation {
 public:
  Permutation(std::uint64_t size, Key key);

  /// The index at `position`. Throws std::out_of_range unless position < size.
  std::uint64_t operator[](std::uint64_t position) const;

 private:
  std::uint64_t size_;
  // The network permutes the cells of a grid that just covers `size_`.
  std::uint64_t rows_ = 0;
  std::uint64_t columns_ = 0;
  std::size_t rounds_ = 0;
  std::array<std::uint64_t, 24> round_keys_{};
};

}  // namespace hr
