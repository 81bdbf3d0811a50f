/// How a lazy image asks for a batch with the channels innermost.
#pragma once

#include "tensor_engine/core/tensor.h"

namespace hr {

/// A LazyTensor [..., C, H, W] that can also be rendered into a channels-last target.
class HasLayout {
 public:
  virtual ~HasLayout() = default;
  virtual bool channels_last() const = 0;
};

/// Of `shape`, which is [..., C, H, W], and laid out as [..., H, W, C].
Tensor empty_channels_last(const Dims& shape, DType dtype, Allocator& allocator = heap_allocator());

}  // namespace hr
