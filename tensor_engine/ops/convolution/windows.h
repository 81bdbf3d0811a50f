/// The checks and the arithmetic of windows that slide over images.
#pragma once

#include <cstdint>
#include <string_view>

#include "tensor_engine/core/arguments.h"
#include "tensor_engine/core/tensor.h"

namespace hr::ops {

/// An option with an entry for each of `rank` dimensions, from one that may have a single entry.
/// Throws Error unless each is at least `least`, and fits 31 bits.
Dims per_dimension(std::string_view name, std::string_view option, const Dims& given,
                   std::int64_t rank, std::int64_t least);

/// `(count - 1) * step + 1`: how much `count` places span. Throws Error if no tensor is so long.
std::int64_t span_of(std::string_view name, std::int64_t count, std::int64_t step);

/// How many windows fit along each dimension of an image of `size`, with `padding` at both ends.
/// Throws Error if none does.
Dims window_counts(std::string_view name, const Dims& size, const Dims& kernel, const Dims& stride,
                   const Dims& padding, const Dims& dilation);

/// The last `count` entries, and all but those.
Dims last_of(const Dims& shape, std::int64_t count);
Dims leading(const Dims& shape, std::int64_t count);

Dims joined(Dims front, const Dims& back);

/// Whether PyTorch takes these strides of four or five dimensions for channels last. Where the
/// sizes allow both formats, the strides of the dimensions of size 1 decide.
bool suggests_channels_last(const Dims& shape, const Dims& strides);

inline bool suggests_channels_last(const Tensor& tensor) {
  return suggests_channels_last(tensor.shape(), tensor.strides());
}

inline MemoryFormat suggested_format(const Tensor& tensor) {
  return !suggests_channels_last(tensor) ? MemoryFormat::contiguous
         : tensor.dim() == 4             ? MemoryFormat::channels_last
                                         : MemoryFormat::channels_last_3d;
}

}  // namespace hr::ops
