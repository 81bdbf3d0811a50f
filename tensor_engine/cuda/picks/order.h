/// Sorts, searches and histograms on the working GPU.
#pragma once

#include <cstdint>

#include "tensor_engine/core/tensor.h"

namespace hr::cuda {

/// Keys with a value each, for CUB's radix sort. They start unset.
class Pairs {
 public:
  explicit Pairs(std::int64_t count);

  std::uint64_t* keys() const { return memory_.data<std::uint64_t>(); }
  std::uint64_t* values() const { return keys() + memory_.size(1); }

  /// Stably, by the low `bits` of the keys. The pairs move to other addresses.
  void sort(int bits);

 private:
  Tensor memory_;
};

/// As in cpu/reduce/order.h.
Tensor ranked(const Tensor& input, std::int64_t dim, bool descending, std::int64_t first,
              std::int64_t count);
Tensor insertion_points(const Tensor& sorted, const Tensor& values, DType dtype, bool right);
void tally(const Tensor& counts, const Tensor& values, double low, double high);

}  // namespace hr::cuda
