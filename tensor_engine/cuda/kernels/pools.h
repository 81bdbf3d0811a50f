/// Pooling, as in cpu/pooling/pool.h. Each thread gathers one element of the result, in the
/// transposes too, so there are no atomics.
#pragma once

#include "tensor_engine/cuda/kernels/offsets.h"
#include "tensor_engine/cuda/kernels/prelude.h"

namespace hr::gpu {

/// For a place in the pooled tensor, its pixels and its share. For a pixel, the windows from the
/// first that holds it to the last.
struct PoolRange {
  int64_t first;
  int64_t count;
  int64_t share;
};

struct PoolAxis {
  /// Of the tensor that is written, and of the one that is read.
  Divisor<int64_t> size;
  int64_t source_size;
  int64_t step;

  /// One for each place of either. Only the transposes have the second.
  const PoolRange* ranges;
  const PoolRange* source_ranges;
};

struct PoolArguments {
  void* result;
  const void* source;

  /// Null for means.
  int32_t* places;
  int64_t count;

  /// The channels if they are last, and else 1.
  Divisor<int64_t> lanes;
  PoolAxis axes[3];
};

#ifdef HR_GPU_CODE

/// One element of the result, and the box of the source that it is made from.
struct PoolBox {
  PoolBox(const PoolArguments& p, int64_t at) : lanes(p.lanes.value) {
    int64_t rest = p.lanes.quotient(at);
    start = at - rest * lanes;
    int64_t volume = 1;
    for (int i = 2; i >= 0; --i) {
      const PoolAxis& axis = p.axes[i];
      const int64_t outer = axis.size.quotient(rest);
      const int64_t own = rest - outer * axis.size.value;
      ranges[i] = axis.ranges[own];
      place += own * volume;
      volume *= axis.size.value;
      source_volume *= axis.source_size;
      rest = outer;
    }
    start += rest * source_volume * lanes;
  }

  int64_t offset_of(int64_t source_place) const { return start + source_place * lanes; }

  /// Calls `visit(source_place, d, h, w)` in row-major order.
  template <class Visit>
  void for_each(const PoolArguments& p, Visit visit) const {
    const auto along = [&](int i, auto next) {
      for (int64_t k = 0; k < ranges[i].count; ++k) {
        next(ranges[i].first + k * p.axes[i].step);
      }
    };
    along(0, [&](int64_t d) {
      along(1, [&](int64_t h) {
        along(2, [&](int64_t w) {
          visit((d * p.axes[1].source_size + h) * p.axes[2].source_size + w, d, h, w);
        });
      });
    });
  }

  int64_t lanes;
  int64_t start;
  int64_t place = 0;
  int64_t source_volume = 1;
  PoolRange ranges[3];
};

/// Integers wrap around, which only unsigned ones may do.
template <class T>
using PoolSum = std::conditional_t<std::is_same_v<T, int64_t>, uint64_t, element::ComputeType<T>>;

template <class T>
__global__ void pool_largest(const PoolArguments p) {
  using Work = element::ComputeType<T>;
  for (int64_t at = grid_index(); at < p.count; at += grid_size()) {
    const PoolBox box(p, at);
    Work best;
    if constexpr (std::is_same_v<T, int64_t>) {
      best = std::numeric_limits<T>::lowest();
    } else {
      best = -element::kInfinity<Work>;
    }
    int64_t where = -1;
    box.for_each(p, [&](int64_t place, int64_t, int64_t, int64_t) {
      const Work value = static_cast<const T*>(p.source)[box.offset_of(place)];
      if (where < 0 || value > best || value != value) {
        best = value;
        where = place;
      }
    });
    static_cast<T*>(p.result)[at] = static_cast<T>(best);
    p.places[at] = static_cast<int32_t>(where);
  }
}

template <class T>
__global__ void take_places(const PoolArguments p) {
  for (int64_t at = grid_index(); at < p.count; at += grid_size()) {
    const PoolBox box(p, at);
    const int64_t place = p.places[at];
    static_cast<T*>(p.result)[at] = place >= 0 && place < box.source_volume
                                        ? static_cast<const T*>(p.source)[box.offset_of(place)]
                                        : static_cast<T>(0);
  }
}

template <class T>
__global__ void pool_means(const PoolArguments p) {
  using Work = element::ComputeType<T>;
  for (int64_t at = grid_index(); at < p.count; at += grid_size()) {
    const PoolBox box(p, at);
    PoolSum<T> sum = 0;
    box.for_each(p, [&](int64_t place, int64_t, int64_t, int64_t) {
      sum += static_cast<Work>(static_cast<const T*>(p.source)[box.offset_of(place)]);
    });
    const Work share =
        static_cast<Work>(box.ranges[0].share) * box.ranges[1].share * box.ranges[2].share;
    static_cast<T*>(p.result)[at] =
        static_cast<T>(share == -1 ? static_cast<Work>(-sum) : static_cast<Work>(sum) / share);
  }
}

/// The transpose of `take_places`, or without places of `pool_means`.
template <class T>
__global__ void pool_back(const PoolArguments p) {
  using Work = element::ComputeType<T>;
  for (int64_t at = grid_index(); at < p.count; at += grid_size()) {
    const PoolBox box(p, at);
    PoolSum<T> sum = 0;
    box.for_each(p, [&](int64_t window, int64_t d, int64_t h, int64_t w) {
      const int64_t from = box.offset_of(window);
      if (p.places == nullptr) {
        const Work share = static_cast<Work>(p.axes[0].source_ranges[d].share) *
                           p.axes[1].source_ranges[h].share * p.axes[2].source_ranges[w].share;
        sum += static_cast<Work>(static_cast<const T*>(p.source)[from]) / share;
      } else if (p.places[from] == box.place) {
        sum += static_cast<Work>(static_cast<const T*>(p.source)[from]);
      }
    });
    static_cast<T*>(p.result)[at] = static_cast<T>(static_cast<Work>(sum));
  }
}

#endif

}  // namespace hr::gpu
