/// The memory format that a copy takes from its input.
#pragma once

#include "tensor_engine/core/layout.h"

namespace hr::ops {

/// Channels last, if the strides are in that order and in no other. Else contiguous.
inline MemoryFormat format_of(const Tensor& tensor) {
  if ((tensor.dim() != 4 && tensor.dim() != 5) || tensor.is_contiguous()) {
    return MemoryFormat::contiguous;
  }
  const MemoryFormat last =
      tensor.dim() == 4 ? MemoryFormat::channels_last : MemoryFormat::channels_last_3d;
  return is_contiguous(tensor, last) || strides_like(tensor) == strides_in(tensor.shape(), last)
             ? last
             : MemoryFormat::contiguous;
}

}  // namespace hr::ops
