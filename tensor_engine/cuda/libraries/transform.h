/// Fourier transforms on the working GPU, by cuFFT.
#pragma once

#include <cstdint>

#include "tensor_engine/core/tensor.h"

namespace hr::cuda {

/// The most dimensions of one transform.
inline constexpr std::int64_t kMostTransformed = 3;

/// Writes the transform of the last `rank` dimensions of `source`, without scaling, to `target`,
/// which is new and contiguous. If one is real, the other has only the first `n / 2 + 1`
/// frequencies of the last dimension. A real `source` goes forward. A real `target` is the
/// `inverse` of a Hermitian `source`, which may be overwritten.
void transform(const Tensor& target, const Tensor& source, std::int64_t rank, bool inverse);

}  // namespace hr::cuda
