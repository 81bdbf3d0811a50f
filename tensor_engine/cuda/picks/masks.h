/// Reads and writes where a mask is true, on the working GPU.
#pragma once

#include <cstdint>

#include "tensor_engine/core/tensor.h"

namespace hr::cuda {

/// As cpu::CountedMask. Making one waits for the count.
class CountedMask {
 public:
  explicit CountedMask(const Tensor& mask);

  std::int64_t count() const { return places_.numel(); }
  Tensor select(const Tensor& source) const;
  void scatter(const Tensor& target, const Tensor& values) const;
  Tensor coordinates() const;

 private:
  Dims shape_;

  /// Of the true elements, in the flattened mask.
  Tensor places_;
};

}  // namespace hr::cuda
