/// What the fused kernels share that give each line of a contiguous tensor to a RowTeam. They read
/// a line twice, and count on the caches for the second time.
#pragma once

#include "tensor_engine/cuda/kernels/teams.h"

namespace hr::gpu {

inline constexpr int kMostRowThreads = 512;

/// Lines are rows if `inner` is 1. Only rows are read in packs of more than one element.
struct LineSizes {
  int64_t lines;
  int64_t length;
  int64_t inner;
};

#ifdef HR_GPU_CODE

/// This thread's packs of one line, in the type of their arithmetic.
template <class T, int kWidth>
class LinePacks {
 public:
  using Work = element::ComputeType<T>;
  using Values = std::array<Work, kWidth>;

  LinePacks(const LineSizes& sizes, int64_t line, bool live)
      : start_(sizes.inner == 1
                   ? line * sizes.length
                   : line / sizes.inner * sizes.length * sizes.inner + line % sizes.inner),
        step_(kWidth == 1 ? sizes.inner : 1),
        end_(live ? sizes.length : 0) {}

  /// Calls `visit(i)` with the place of each pack's first element.
  template <class Visit>
  void for_each(Visit visit) const {
#pragma unroll 2
    for (int64_t i = RowTeam::lane() * kWidth; i < end_; i += RowTeam::size() * kWidth) {
      visit(i);
    }
  }

  Values load(const void* tensor, int64_t i) const {
    const auto pack = *reinterpret_cast<const Pack<T, kWidth>*>(static_cast<const T*>(tensor) +
                                                                (start_ + i * step_));
    Values values;
    for (int k = 0; k < kWidth; ++k) {
      values[k] = static_cast<Work>(pack.items[k]);
    }
    return values;
  }

  /// Writes `value(k)` to each element k of the pack.
  template <class Value>
  void store(void* tensor, int64_t i, Value value) const {
    Pack<T, kWidth> pack;
    for (int k = 0; k < kWidth; ++k) {
      pack.items[k] = static_cast<T>(value(k));
    }
    *reinterpret_cast<Pack<T, kWidth>*>(static_cast<T*>(tensor) + (start_ + i * step_)) = pack;
  }

 private:
  int64_t start_;
  int64_t step_;
  int64_t end_;
};

#endif

}  // namespace hr::gpu
