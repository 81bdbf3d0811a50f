/// The threads of a block that share one line of a tensor, and how they join what they found.
///
/// Every thread of the block must call `fold`, so a loop over lines goes on while any team has one.
/// The order of the joins follows from the block's shape alone, and so results are repeatable.
#pragma once

#include "tensor_engine/cuda/kernels/offsets.h"
#include "tensor_engine/cuda/kernels/prelude.h"

namespace hr::gpu {

/// The threads of a block of folds.
inline constexpr int kFoldThreads = 256;

/// No partial result is larger.
inline constexpr int kStateBytes = 32;

#ifdef HR_GPU_CODE

template <class T>
T shuffled(T value, int distance) {
  constexpr int kWords = (sizeof(T) + 3) / 4;
  union {
    unsigned words[kWords];
    T whole;
  } parts{};
  parts.whole = value;
  for (int i = 0; i < kWords; ++i) {
    parts.words[i] = __shfl_xor_sync(kWholeWarp, parts.words[i], distance);
  }
  return parts.whole;
}

/// Along x. The size is a power of two, and the block is whole warps. All get the result.
struct RowTeam {
  static int lane() { return threadIdx.x; }
  static int size() { return blockDim.x; }
  static int number() { return threadIdx.y; }
  static int count() { return blockDim.y; }

  template <class T, class Join>
  static T fold(T value, Join join) {
    value = fold_lanes(value, join, std::min(size(), kWarpSize));
    if (size() > kWarpSize) {
      __shared__ T of_warps[kWarpSize];
      const int warps = size() / kWarpSize;
      T* const own = of_warps + number() * warps;
      __syncthreads();
      if (lane() % kWarpSize == 0) {
        own[lane() / kWarpSize] = value;
      }
      __syncthreads();
      value = fold_lanes(own[lane() & (warps - 1)], join, warps);
    }
    return value;
  }

 private:
  /// Both sides of an exchange join in one order, and so round alike.
  template <class T, class Join>
  static T fold_lanes(T value, Join join, int lanes) {
    for (int distance = 1; distance < lanes; distance *= 2) {
      const T other = shuffled(value, distance);
      const bool first = (lane() & distance) == 0;
      value = join(first ? value : other, first ? other : value);
    }
    return value;
  }
};

/// Along y, so that a warp reads neighbouring lines. The size is a power of two, and the block has
/// at most kFoldThreads. Lane 0 gets the result.
struct ColumnTeam {
  static int lane() { return threadIdx.y; }
  static int size() { return blockDim.y; }
  static int number() { return threadIdx.x; }
  static int count() { return blockDim.x; }

  template <class T, class Join>
  static T fold(T value, Join join) {
    __shared__ T found[kFoldThreads];
    T* const own = found + lane() * count() + number();
    for (int distance = size() / 2; distance > 0; distance /= 2) {
      if (lane() >= distance && lane() < 2 * distance) {
        *own = value;
      }
      __syncthreads();
      if (lane() < distance) {
        value = join(value, own[distance * count()]);
      }
    }
    if (size() > 1) {
      __syncthreads();
    }
    return value;
  }
};

/// Calls `visit(line, live)` for this team's lines. Past the last one it is not `live`.
template <class Team, class Index, class Visit>
void for_each_line(Index lines, Visit visit) {
  const Index stride = static_cast<Index>(gridDim.x) * Team::count();
  for (Index first = static_cast<Index>(blockIdx.x) * Team::count(); first < lines;
       first += stride) {
    const Index line = first + Team::number();
    visit(line < lines ? line : 0, line < lines);
  }
}

/// Welford's running moments, joined as by Chan, Golub and LeVeque (1979).
template <class T>
struct Spread {
  void take(T x) {
    const T step = x - mean;
    count += 1;
    mean += step / count;
    squares += step * (x - mean);
  }

  static Spread join(Spread a, Spread b) {
    if (a.count == 0 || b.count == 0) {
      return a.count == 0 ? b : a;
    }
    const T step = b.mean - a.mean;
    const T share = b.count / (a.count + b.count);
    return {a.count + b.count, a.mean + step * share,
            a.squares + b.squares + step * step * a.count * share};
  }

  T count;
  T mean;

  /// Of the deviations from the mean.
  T squares;
};

template <class T>
struct TwoSums {
  friend TwoSums operator+(TwoSums a, TwoSums b) {
    return {a.first + b.first, a.second + b.second};
  }

  T first;
  T second;
};

template <class T>
T team_sum(T value) {
  return RowTeam::fold(value, [](T a, T b) { return a + b; });
}

#endif

}  // namespace hr::gpu
