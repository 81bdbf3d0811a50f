/// The inner loops of fold.h, for the best vector instructions that may be used.
#pragma once

#include <cstdint>

#include "tensor_engine/cpu/reduce/fold.h"

namespace hr::cpu {

/// Each folds `width` lines of `length` elements, at least one, into adjacent results.
struct FoldKernels {
  using Loop = void (*)(void* results, const void* input, std::int64_t length, std::int64_t width,
                        std::int64_t pitch);

  /// The elements of a line are adjacent, and the lines are `pitch` elements apart.
  Loop rows = nullptr;

  /// The lines are adjacent, and the elements of each are `pitch` apart.
  Loop columns = nullptr;
};

/// Longer lines are cut into pieces, which bounds the run of additions that follow one another.
inline constexpr std::int64_t kRowPiece = 2048;
inline constexpr std::int64_t kColumnPiece = 128;

FoldKernels fold_kernels(Fold kind, DType work);

/// For `width` adjacent lines whose elements are `pitch` apart.
using LocateLoop = void (*)(std::int64_t* results, const void* input, const void* wanted,
                            std::int64_t length, std::int64_t width, std::int64_t pitch);
LocateLoop locate_kernel(DType dtype);

using SoftmaxLoop = void (*)(void* results, const void* input, std::int64_t length,
                             std::int64_t rows, bool logarithm);
SoftmaxLoop softmax_kernel(DType dtype);

}  // namespace hr::cpu
