/// Reads and writes at places that an index chooses. See Note [Picks].
#pragma once

#include "tensor_engine/cuda/kernels/offsets.h"
#include "tensor_engine/cuda/kernels/prelude.h"
#include "tensor_engine/elements/joins.h"

namespace hr::gpu {

struct IndexBounds {
  int64_t size;

  /// What is added to a negative index.
  int64_t wrap;
  Alarm alarm;
};

/// All steps count elements.
template <class Index>
struct PickArguments {
  void* table;
  const int64_t* index;
  void* dense;
  IndexBounds bounds;
  int64_t step;
  Index count;

  /// In the table, the index and the dense tensor.
  Offsets<Index, 3> positions;
};

/// Sums the places along one more of several indices. A sum is -1 once an index is wrong.
struct AddPlaces {
  void operator()(int64_t i) const;

  /// Null if the index is only checked.
  int64_t* sums;
  const int64_t* index;
  IndexBounds bounds;
  int64_t stride;
  bool is_first;

  /// In bytes of the sums and of the index.
  Offsets<int64_t, 2> positions;
};

/// Writes in the order of the positions: they are sorted by their places in the table, and one
/// thread merges all that go to a place.
struct OrderedWrites {
  /// Sets the key and the source of a position.
  void operator()(int64_t i) const;

  /// Each position is a row of `width` elements, with a step in the table and in the dense tensor.
  PickArguments<int64_t> rows;
  Divisor<int64_t> width;
  int64_t table_step;
  int64_t dense_step;

  /// A key is a row's place in the table less `lowest`, or `no_place` if its index is wrong.
  uint64_t* keys;
  uint64_t* sources;
  int64_t lowest;
  uint64_t no_place;
};

/// One column of the coordinates of flat places.
struct Unravel {
  void operator()(int64_t i) const;

  int64_t* column;
  const int64_t* places;
  int64_t pitch;
  Divisor<int64_t> stride;
  Divisor<int64_t> size;
};

#ifdef HR_GPU_CODE

/// `index` counted from the front, or else -1 once it has been reported.
inline int64_t checked_place(int64_t index, const IndexBounds& bounds) {
  const int64_t place = index + (index < 0 ? bounds.wrap : 0);
  if (static_cast<uint64_t>(place) >= static_cast<uint64_t>(bounds.size)) {
    report(bounds.alarm, index, bounds.size);
    return -1;
  }
  return place;
}

template <class T>
struct Read {
  static void apply(T* table, T* dense) { *dense = *table; }
};

template <class T>
struct Assign {
  static void apply(T* table, T* dense) { *table = *dense; }
  T operator()(T /*before*/, T value) const { return value; }
};

/// For a T of 4 or 8 bytes, and for the sum of any complex numbers.
template <class T, template <class> class Join>
struct Atomic {
  static void apply(T* table, T* dense) {
    using Word = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
    const T value = *dense;
    if constexpr (!std::is_same_v<Join<T>, element::joins::Sum<T>>) {
      Word* const word = reinterpret_cast<Word*>(table);
      for (Word seen = *reinterpret_cast<volatile Word*>(word);;) {
        const Word wanted = std::bit_cast<Word>(Join<T>()(std::bit_cast<T>(seen), value));
        const Word found = atomicCAS(word, seen, wanted);
        if (found == seen) {
          break;
        }
        seen = found;
      }
    } else if constexpr (element::kIsComplex<T>) {
      auto* const parts = reinterpret_cast<element::Real<T>*>(table);
      atomicAdd(parts, value.real());
      atomicAdd(parts + 1, value.imag());
    } else if constexpr (std::is_integral_v<T>) {
      atomicAdd(reinterpret_cast<Word*>(table), static_cast<Word>(value));
    } else {
      atomicAdd(table, value);
    }
  }
};

template <class T, class Access, class Index>
__global__ void pick(const PickArguments<Index> p) {
  for (Index i = grid_index<Index>(); i < p.count; i += grid_size<Index>()) {
    const auto at = p.positions(i);
    T* const dense = static_cast<T*>(p.dense) + at[2];
    const int64_t place = checked_place(p.index[at[1]], p.bounds);
    if (place >= 0) {
      Access::apply(static_cast<T*>(p.table) + (at[0] + place * p.step), dense);
    } else if constexpr (std::is_same_v<Access, Read<T>>) {
      *dense = T();
    }
  }
}

inline void AddPlaces::operator()(int64_t i) const {
  constexpr int64_t kSize = sizeof(int64_t);
  const auto at = positions(i);
  const int64_t place = checked_place(index[at[1] / kSize], bounds);
  if (sums != nullptr) {
    // A dimension that is walked backwards is counted from its last element.
    const int64_t from = stride < 0 ? bounds.size - 1 : 0;
    const int64_t before = is_first ? 0 : sums[at[0] / kSize];
    sums[at[0] / kSize] = place < 0 || before < 0 ? -1 : before + (place - from) * stride;
  }
}

inline void OrderedWrites::operator()(int64_t i) const {
  const auto at = rows.positions(i);
  const int64_t place = checked_place(rows.index[at[1]], rows.bounds);
  keys[i] = place < 0 ? no_place : static_cast<uint64_t>(at[0] + place * rows.step - lowest);
  sources[i] = at[2];
}

template <class T, template <class> class Join>
__global__ void merge_in_order(const OrderedWrites p) {
  using Stored = element::Stored<T>;
  for (int64_t i = grid_index(); i < p.rows.count * p.width.value; i += grid_size()) {
    int64_t row = p.width.quotient(i);
    const int64_t column = i - row * p.width.value;
    const uint64_t key = p.keys[row];
    if (key == p.no_place || (row > 0 && p.keys[row - 1] == key)) {
      continue;
    }
    Stored* const target = static_cast<Stored*>(p.rows.table) +
                           (static_cast<int64_t>(key) + p.lowest + column * p.table_step);
    const Stored* const dense = static_cast<const Stored*>(p.rows.dense) + column * p.dense_step;
    T merged = static_cast<T>(*target);
    for (; row < p.rows.count && p.keys[row] == key; ++row) {
      merged = Join<T>()(merged, static_cast<T>(dense[static_cast<int64_t>(p.sources[row])]));
    }
    *target = merged;
  }
}

inline void Unravel::operator()(int64_t i) const {
  const int64_t turns = stride.quotient(places[i]);
  column[i * pitch] = turns - size.quotient(turns) * size.value;
}

#endif

}  // namespace hr::gpu
