/// Fourier transforms of all the lines of a tensor.
#pragma once

#include <cstdint>

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// Writes `scale` times the transform of `source` along `dim`, which counts from the front, to
/// `target`. Both have any strides, and float32 or float64 parts alike. If one is real, the other
/// has only the first `n / 2 + 1` frequencies. They are the same tensor, or do not overlap.
void transform_lines(const Tensor& target, const Tensor& source, std::int64_t dim, bool inverse,
                     double scale);

}  // namespace hr::cpu
