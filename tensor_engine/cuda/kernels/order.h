/// Sorting by keys, searching, and counting in bins. Tensors are contiguous.
#pragma once

#include "tensor_engine/cuda/kernels/offsets.h"
#include "tensor_engine/cuda/kernels/prelude.h"
#include "tensor_engine/elements/order.h"

namespace hr::gpu {

/// The input's lines, and the ranks [first, first + count) that are wanted of each.
struct Ranking {
  const void* input;
  int64_t* indices;
  int64_t lines;
  Divisor<int64_t> length;
  Divisor<int64_t> inner;
  bool descending;
  int64_t first;
  int64_t count;
};

struct ShortSort {
  Ranking ranking;

  /// Powers of two: the room for a line, and for all the lines of a block.
  int room;
  int tile;
};

inline constexpr int kMostSortThreads = 512;

/// The keys and places of a tile, in shared memory.
inline constexpr int kSortBytes = sizeof(uint64_t) + sizeof(uint16_t);

/// The steps around a radix sort of all the lines at once. An element's number is its line's times
/// the length, plus its place.
struct LongSort {
  enum class Step : uint8_t {
    /// Each element's key, below its line's number if there is room, and its own number.
    key_by_value,
    key_by_line,
    write_indices,
  };

  Ranking ranking;
  Step step;
  uint64_t* keys;
  uint64_t* numbers;
};

struct Search {
  const void* sorted;
  const void* values;
  int64_t* points;
  int64_t count;
  int64_t length;
  Divisor<int64_t> per_row;
  bool right;
};

struct Tally {
  const void* values;
  unsigned long long* counts;
  int64_t count;
  int64_t bins;
  double low;
  double high;

  /// Each block first counts in shared memory.
  bool shared;
};

#ifdef HR_GPU_CODE

inline int64_t place_in(const Ranking& p, int64_t line, int64_t length, int64_t i) {
  const int64_t outer = p.inner.quotient(line);
  return (outer * length + i) * p.inner.value + (line - outer * p.inner.value);
}

template <class T>
uint64_t key_at(const Ranking& p, int64_t line, int64_t i) {
  const auto key =
      element::key_of(static_cast<const T*>(p.input)[place_in(p, line, p.length.value, i)]);
  return p.descending ? ~key : key;
}

/// Batcher's bitonic network. Places settle ties, so it is stable, and padding comes last.
template <class T>
__global__ void __launch_bounds__(kMostSortThreads) sort_short_lines(const ShortSort s) {
  const Ranking& p = s.ranking;
  uint64_t* const keys = dynamic_shared<uint64_t>();
  uint16_t* const places = reinterpret_cast<uint16_t*>(keys + s.tile);
  const int together = s.tile / s.room;
  for (int64_t first = int64_t{blockIdx.x} * together; first < p.lines;
       first += int64_t{gridDim.x} * together) {
    for (int at = threadIdx.x; at < s.tile; at += blockDim.x) {
      const int64_t line = first + at / s.room;
      const int i = at & (s.room - 1);
      keys[at] = line < p.lines && i < p.length.value ? key_at<T>(p, line, i) : ~uint64_t{0};
      places[at] = static_cast<uint16_t>(i);
    }
    __syncthreads();
    for (int run = 2; run <= s.room; run *= 2) {
      for (int distance = run / 2; distance > 0; distance /= 2) {
        for (int pair = threadIdx.x; pair < s.tile / 2; pair += blockDim.x) {
          const int a = 2 * pair - (pair & (distance - 1));
          const int b = a + distance;
          const bool rises = (a & run & (s.room - 1)) == 0;
          if (rises == (keys[a] > keys[b] || (keys[a] == keys[b] && places[a] > places[b]))) {
            std::swap(keys[a], keys[b]);
            std::swap(places[a], places[b]);
          }
        }
        __syncthreads();
      }
    }
    for (int at = threadIdx.x; at < s.tile; at += blockDim.x) {
      const int64_t line = first + at / s.room;
      const int64_t rank = (at & (s.room - 1)) - p.first;
      if (line < p.lines && rank >= 0 && rank < p.count) {
        p.indices[place_in(p, line, p.count, rank)] = places[at];
      }
    }
    __syncthreads();
  }
}

template <class T>
__global__ void sort_long_lines(const LongSort s) {
  const Ranking& p = s.ranking;
  for (int64_t at = grid_index(); at < p.lines * p.length.value; at += grid_size()) {
    const int64_t line = p.length.quotient(at);
    const int64_t i = at - line * p.length.value;
    if (s.step == LongSort::Step::key_by_value) {
      s.keys[at] = key_at<T>(p, line, i) | (sizeof(T) == 4 ? static_cast<uint64_t>(line) << 32 : 0);
      s.numbers[at] = at;
    } else if (s.step == LongSort::Step::key_by_line) {
      s.keys[at] = p.length.quotient(s.numbers[at]);
    } else if (i >= p.first && i < p.first + p.count) {
      p.indices[place_in(p, line, p.count, i - p.first)] = s.numbers[at] - line * p.length.value;
    }
  }
}

template <class T>
__global__ void search(const Search p) {
  for (int64_t i = grid_index(); i < p.count; i += grid_size()) {
    const T* const row = static_cast<const T*>(p.sorted) + p.per_row.quotient(i) * p.length;
    p.points[i] =
        element::insertion_point(row, p.length, static_cast<const T*>(p.values)[i], p.right);
  }
}

template <class T>
__global__ void tally(const Tally p) {
  unsigned* const own = dynamic_shared<unsigned>();
  const int own_bins = p.shared ? static_cast<int>(p.bins) : 0;
  for (int bin = threadIdx.x; bin < own_bins; bin += blockDim.x) {
    own[bin] = 0;
  }
  __syncthreads();
  for (int64_t i = grid_index(); i < p.count; i += grid_size()) {
    const int64_t bin = element::bin_of(static_cast<const T*>(p.values)[i], static_cast<T>(p.low),
                                        static_cast<T>(p.high), p.bins);
    if (bin >= 0 && p.shared) {
      atomicAdd(own + bin, 1U);
    } else if (bin >= 0) {
      atomicAdd(p.counts + bin, 1ULL);
    }
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < own_bins; bin += blockDim.x) {
    if (own[bin] != 0) {
      atomicAdd(p.counts + bin, static_cast<unsigned long long>(own[bin]));
    }
  }
}

#endif

}  // namespace hr::gpu
