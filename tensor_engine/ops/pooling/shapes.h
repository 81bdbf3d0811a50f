/// The checks of a pooling's arguments, and where its windows lie.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cpu/pooling/pool.h"

namespace hr::ops {

/// The windows that slide over an image. Without a stride they are adjacent.
struct Sliding {
  Dims kernel;
  std::optional<Dims> stride;
  Dims padding{0};
  Dims dilation{1};
  bool ceil_mode = false;
};

/// A checked call of the operator "`kind`_pool`rank`d". The constructors throw Error.
class Pooling {
 public:
  Pooling(const char* kind, std::int64_t rank, const Tensor& input, const Sliding& sliding);

  /// Adaptive: the windows are as even as they can be.
  Pooling(const char* kind, std::int64_t rank, const Tensor& input, const Dims& output_size);

  const std::string& name() const { return name_; }

  /// With a batch.
  const Tensor& input() const { return input_; }
  bool channels_last() const;

  /// Of the result, with a batch.
  const Dims& shape() const { return shape_; }

  /// The kernel, stride, padding and dilation of each dimension in turn. Empty if it is adaptive.
  const Dims& windows() const { return windows_; }

  /// Without the batch, unless the caller gave one.
  Tensor returned(const Tensor& result) const;

 private:
  Pooling(const char* kind, std::int64_t rank, const Tensor& input);

  std::string name_;
  bool batched_;
  Tensor input_;
  Dims shape_;
  Dims windows_;
};

/// For a `Pooling` from `images` to `pooled`, both shapes. Sums are divided by `divisor`, or if
/// that is 0 by the number of elements, with or without those of the padding.
cpu::PooledAxes pooled_axes(const Dims& images, const Dims& pooled, const Dims& windows,
                            bool counts_padding = false, std::int64_t divisor = 0);

}  // namespace hr::ops
