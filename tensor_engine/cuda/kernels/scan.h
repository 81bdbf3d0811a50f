/// Running totals along the lines of a contiguous tensor.
///
/// Where a few long lines would leave the device idle they are cut into pieces. A first launch then
/// finds each piece's total, and in the second a piece starts from the totals before it.
#pragma once

#include "tensor_engine/cuda/kernels/teams.h"
#include "tensor_engine/elements/joins.h"

namespace hr::gpu {

inline constexpr int kScanThreads = 128;

/// Each thread of a block takes so many neighbours at a time.
inline constexpr int kScanItems = 4;

struct ScanArguments {
  const void* input;
  void* values;
  int64_t* indices;

  /// For each piece, the total of each line.
  void* totals;
  bool only_totals;

  int64_t lines;
  int64_t length;
  int64_t inner;
  int64_t piece;
};

#ifdef HR_GPU_CODE

// A way to scan has a State for a run of elements. `of` gives that of one, and `store` gets that of
// the run from the line's start to the element at `at`.

template <class T, template <class> class Join>
struct Running {
  using Item = T;
  using State = T;

  static T none() { return Join<T>::none(); }
  static T of(T x, int64_t /*place*/) { return x; }
  static T join(T a, T b) { return Join<T>()(a, b); }
  static void store(const ScanArguments& p, int64_t at, T state) {
    static_cast<T*>(p.values)[at] = state;
  }
};

/// The last NaN, or else the last extreme.
template <class T, template <class> class Join>
struct Latest {
  using Item = T;

  struct State {
    T value;
    int64_t place;
  };

  static State none() { return {Join<T>::none(), -1}; }
  static State of(T x, int64_t place) { return {x, place}; }

  static State join(State a, State b) {
    const bool later =
        element::is_nan(b.value) || b.value == a.value || Join<T>::beats(b.value, a.value);
    return later && b.place >= 0 ? b : a;
  }

  static void store(const ScanArguments& p, int64_t at, State state) {
    static_cast<T*>(p.values)[at] = state.value;
    p.indices[at] = state.place;
  }
};

/// Lists where the bytes of one line are not zero.
struct TruePlaces {
  using Item = uint8_t;

  struct State {
    int64_t count;
    bool last_is_true;
  };

  static State none() { return {0, false}; }
  static State of(uint8_t x, int64_t /*place*/) { return {x != 0, x != 0}; }
  static State join(State a, State b) { return {a.count + b.count, b.last_is_true}; }

  static void store(const ScanArguments& p, int64_t at, State state) {
    if (state.last_is_true) {
      p.indices[state.count - 1] = at;
    }
  }
};

/// A thread for each piece of each line. The grid's y counts pieces.
template <class Way>
__global__ void scan_lines(const ScanArguments p) {
  using State = typename Way::State;
  static_assert(sizeof(State) <= kStateBytes);
  const auto* const input = static_cast<const typename Way::Item*>(p.input);
  State* const totals = static_cast<State*>(p.totals);
  const int64_t piece = blockIdx.y;
  const int64_t end = std::min(p.length, (piece + 1) * p.piece);
  for (int64_t line = grid_index(); line < p.lines; line += grid_size()) {
    const int64_t start = line / p.inner * p.length * p.inner + line % p.inner;
    State state = Way::none();
    for (int64_t earlier = 0; earlier < piece && !p.only_totals; ++earlier) {
      const State total = totals[earlier * p.lines + line];
      state = earlier == 0 ? total : Way::join(state, total);
    }
    for (int64_t i = piece * p.piece; i < end; ++i) {
      const State next = Way::of(input[start + i * p.inner], i);
      state = i == 0 ? next : Way::join(state, next);
      if (!p.only_totals) {
        Way::store(p, start + i * p.inner, state);
      }
    }
    if (p.only_totals) {
      totals[piece * p.lines + line] = state;
    }
  }
}

#endif

}  // namespace hr::gpu
