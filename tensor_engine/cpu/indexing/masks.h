/// Reads and writes where a mask is true.
#pragma once

#include <cstdint>
#include <vector>

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// A mask whose true elements are counted block by block, so that threads can take blocks.
class CountedMask {
 public:
  /// Any dtype and strides. What is not zero is true.
  explicit CountedMask(const Tensor& mask);

  std::int64_t count() const { return before_.back(); }

  /// A vector of the elements at the true places. `source` has the mask's shape.
  Tensor select(const Tensor& source) const;

  /// The opposite. Both are contiguous and of one dtype, and `values` has `count` or more.
  void scatter(const Tensor& target, const Tensor& values) const;

  /// The coordinates of the true places, one place a row.
  Tensor coordinates() const;

 private:
  template <class Body>
  void for_each_block(const Body& body) const;

  Tensor flags_;

  /// How many are true before each block, and in all.
  std::vector<std::int64_t> before_;
};

}  // namespace hr::cpu
