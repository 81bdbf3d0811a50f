/// A contiguous tensor seen as lines along one dimension, and the check of a kernel's dtypes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cpu/dtypes.h"
#include "tensor_engine/cpu/parallel.h"

namespace hr::cpu {

/// The sizes before the dimension, of it, and after it. `inner` is also the stride of a line.
struct Lines {
  /// `dim` counts from the front. A tensor of no dimensions is one line of one element.
  Lines(const Dims& shape, std::int64_t dim) {
    for (std::int64_t i = 0; i < static_cast<std::int64_t>(shape.size()); ++i) {
      (i < dim ? outer : i == dim ? length : inner) *= shape[i];
    }
  }

  std::int64_t count() const { return outer * inner; }

  /// Where a line starts, in this tensor or in one whose lines have another length.
  std::int64_t start(std::int64_t line) const { return start(line, length); }
  std::int64_t start(std::int64_t line, std::int64_t other_length) const {
    return inner == 1 ? line * other_length : line / inner * other_length * inner + line % inner;
  }

  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
};

/// The grain for tasks that each cost as much as `cost` elements of cheap work.
inline std::int64_t grain_for(std::int64_t cost) {
  return std::max<std::int64_t>(kGrain / std::max<std::int64_t>(cost, 1), 1);
}

constexpr std::int64_t pieces_of(std::int64_t count, std::int64_t piece) {
  return (count + piece - 1) / piece;
}

inline constexpr DTypes kReals = kHalves | kFloats;
inline constexpr DTypes kInexact = kReals | kComplexes;
inline constexpr DTypes kOrdered = kBool | kIntegers | kReals;
inline constexpr DTypes kNumbers = kOrdered | kComplexes;

inline void require_dtype(std::string_view name, DType dtype, DTypes allowed) {
  if ((set_of(dtype) & allowed) == 0) {
    refuse_dtype(name, dtype);
  }
}

/// What sums and products accumulate in.
constexpr DType accumulator_dtype(DType dtype) {
  return dtype <= DType::int64 ? DType::int64 : compute_dtype(dtype);
}

/// What comparisons are done in. It holds every value of `dtype`.
constexpr DType comparison_dtype(DType dtype) {
  return dtype < DType::int32 ? DType::int32 : compute_dtype(dtype);
}
inline constexpr DTypes kCompared = set_of(DType::int32, DType::int64) | kFloats;

}  // namespace hr::cpu
