/// Changes of dtype, as torchvision's `ToDtype` makes them. See rules.h.
#pragma once

#include <cstddef>

#include "tensor_engine/core/tensor.h"

namespace hr::pixels {

/// Of any shape, and any dtype but complex. With `scale`, the range of one type is mapped to the
/// other's: [0, 1] for floats, bool, uint32 and uint64, and up to the largest value for the other
/// integers. That is a TypeError between those three and an integer, and where the float is too
/// coarse (float32 to int32, say). A float that an integer type cannot hold becomes the nearest
/// that it can, and NaN becomes 0. A channels-last tensor stays so.
Tensor to_dtype(const Tensor& tensor, DType dtype, bool scale);

/// The same for `count` elements, without scaling. The two runs do not overlap.
void cast_elements(const std::byte* source, DType from, std::size_t count, DType to,
                   std::byte* target);

bool is_float(DType dtype);

}  // namespace hr::pixels
