/// Reductions over any dimensions of a strided tensor.
///
/// A team folds one piece of one line. Where lines have several pieces, a second launch of the same
/// kernel folds their states: there are no atomics, and so every run gives the same bits.
#pragma once

#include "tensor_engine/cuda/kernels/teams.h"
#include "tensor_engine/elements/joins.h"

namespace hr::gpu {

struct FoldResults {
  void* values;
  int64_t* indices;

  /// Of a sum of floats.
  double divisor;
};

template <class Index>
struct FoldArguments {
  const void* input;
  FoldResults results;

  /// For each piece, the state of each line.
  void* states;
  bool reads_states;

  Index lines;

  /// In packs, or in states.
  Index length;
  Index piece;

  /// Of a line in the input and in the values, and of a pack in its line.
  Offsets<Index, 2> kept;
  Offsets<Index, 1> folded;
};

#ifdef HR_GPU_CODE

// A way to fold has a State, which starts as `none`, `take`s elements of type Work, and `join`s.

template <class T, template <class> class Join>
struct Joined {
  using Work = T;
  using State = T;

  static T none() { return Join<T>::none(); }
  static T take(T state, T x, int64_t /*place*/) { return join(state, x); }
  static T join(T a, T b) { return Join<T>()(a, b); }

  static void store(const FoldResults& results, int64_t at, T state) {
    if constexpr (!std::is_integral_v<T>) {
      state = state / static_cast<element::Real<T>>(results.divisor);
    }
    static_cast<T*>(results.values)[at] = state;
  }
};

template <class T>
struct Squares : Joined<T, element::joins::Sum> {
  static T take(T state, T x, int64_t /*place*/) { return state + x * x; }
};

template <class T>
struct Variance {
  using Work = T;
  using State = Spread<T>;

  static State none() { return {}; }
  static State join(State a, State b) { return State::join(a, b); }

  static State take(State state, T x, int64_t /*place*/) {
    state.take(x);
    return state;
  }

  static void store(const FoldResults& results, int64_t at, State state) {
    static_cast<T*>(results.values)[at] = state.squares / static_cast<T>(results.divisor);
  }
};

/// The first NaN, or else the first extreme.
template <class T, template <class> class Join>
struct Located {
  using Work = T;

  struct State {
    T value;
    int64_t place;
  };

  static State none() { return {Join<T>::none(), std::numeric_limits<int64_t>::max()}; }
  static State take(State state, T x, int64_t place) { return join(state, {x, place}); }

  static State join(State a, State b) {
    const bool a_is_nan = element::is_nan(a.value);
    const bool b_is_nan = element::is_nan(b.value);
    if (a.value == b.value || (a_is_nan && b_is_nan)) {
      return a.place < b.place ? a : b;
    }
    return a_is_nan || Join<T>::beats(a.value, b.value) ? a : b;
  }

  static void store(const FoldResults& results, int64_t at, State state) {
    static_cast<T*>(results.values)[at] = state.value;
    results.indices[at] = state.place;
  }
};

/// Of the packs `first`, `first + stride` and so on, before `end`.
template <class Way, class In, int kWidth, class Index>
typename Way::State fold_packs(const char* line, const Offsets<Index, 1>& folded, Index first,
                               Index stride, Index end) {
  using Packed = Pack<In, kWidth>;
  typename Way::State state = Way::none();
  const auto load = [&](Index i) { return *reinterpret_cast<const Packed*>(line + folded(i)[0]); };
  const auto take = [&](const Packed& pack, Index i) {
    for (int k = 0; k < kWidth; ++k) {
      const auto x = element::cast<typename Way::Work>(static_cast<In>(pack.items[k]));
      state = Way::take(state, x, int64_t{i} * kWidth + k);
    }
  };
  // Several loads are under way before the first is needed.
  constexpr int kAhead = 4;
  Index i = first;
  for (; i + (kAhead - 1) * stride < end; i += kAhead * stride) {
    Packed packs[kAhead];
#pragma unroll
    for (int k = 0; k < kAhead; ++k) {
      packs[k] = load(i + k * stride);
    }
#pragma unroll
    for (int k = 0; k < kAhead; ++k) {
      take(packs[k], i + k * stride);
    }
  }
  for (; i < end; i += stride) {
    take(load(i), i);
  }
  return state;
}

/// The grid's y counts pieces.
template <class Way, class In, int kWidth, class Team, class Index>
__global__ void __launch_bounds__(kFoldThreads) fold(const FoldArguments<Index> p) {
  using State = typename Way::State;
  static_assert(sizeof(State) <= kStateBytes);
  State* const states = static_cast<State*>(p.states);
  const Index begin = static_cast<Index>(blockIdx.y) * p.piece;
  for_each_line<Team>(p.lines, [&](Index line, bool live) {
    const auto places = p.kept(line);
    const Index end = live ? std::min(p.length, begin + p.piece) : 0;
    State state = Way::none();
    if (p.reads_states) {
      for (Index i = Team::lane(); i < end; i += Team::size()) {
        state = Way::join(state, states[int64_t{i} * p.lines + line]);
      }
    } else {
      state = fold_packs<Way, In, kWidth, Index>(static_cast<const char*>(p.input) + places[0],
                                                 p.folded, begin + Team::lane(), Team::size(), end);
    }
    state = Team::fold(state, [](State a, State b) { return Way::join(a, b); });
    if (!live || Team::lane() != 0) {
      return;
    }
    if (gridDim.y > 1) {
      states[int64_t{blockIdx.y} * p.lines + line] = state;
    } else {
      Way::store(p.results, places[1] / sizeof(typename Way::Work), state);
    }
  });
}

#endif

}  // namespace hr::gpu
