/// The kernels that apply a functor to each element. See cuda/maps/map.h.
#pragma once

#include "tensor_engine/cuda/kernels/offsets.h"
#include "tensor_engine/cuda/kernels/prelude.h"

namespace hr::gpu {

inline constexpr int kMapOperands = 6;

/// Where the elements of a pack come from: adjacent places, one place, or the launch itself.
enum class Source : uint8_t { adjacent, repeated, value };

/// The first is the target.
struct MapOperands {
  char* data[kMapOperands];
  std::array<uint64_t, 2> values[kMapOperands];
  Source sources[kMapOperands];
};

struct FlatMap {
  MapOperands operands;
  int64_t count;
};

/// It counts packs, not elements.
template <class Index>
struct StridedMap {
  MapOperands operands;
  Offsets<Index, kMapOperands> offsets;
  Index count;
};

struct Identity {
  template <class T>
  T operator()(T x) const {
    return x;
  }
};

#ifdef HR_GPU_CODE

/// Operand number `kNumber`, whose elements are of type `T` and reach the functor as `Wanted`.
template <int kNumber, class T, class Wanted>
struct In {
  static constexpr int kPlace = kNumber;
  static constexpr int kSize = sizeof(T);

  template <int kWidth, class Index>
  static HR_DEVICE Pack<T, kWidth> load(const MapOperands& operands, Index offset) {
    const char* place = operands.data[kNumber] + offset;
    if (operands.sources[kNumber] == Source::adjacent) {
      return *reinterpret_cast<const Pack<T, kWidth>*>(place);
    }
    const auto one = operands.sources[kNumber] == Source::repeated
                         ? *reinterpret_cast<const element::Stored<T>*>(place)
                         : std::bit_cast<Pack<T, 16 / kSize>>(operands.values[kNumber]).items[0];
    Pack<T, kWidth> pack;
    for (auto& item : pack.items) {
      item = one;
    }
    return pack;
  }

  static HR_DEVICE Wanted wanted(element::Stored<T> item) {
    return element::cast<Wanted>(static_cast<T>(item));
  }
};

/// All the packs are loaded before one is looked at, so that the loads are under way together.
template <class F, int kWidth, class Out, class... Ins, class... Packs>
HR_DEVICE void store_results(char* target, const Packs&... packs) {
  Pack<Out, kWidth> results;
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
    results.items[i] = element::cast<Out>(F()(Ins::wanted(packs.items[i])...));
  }
  *reinterpret_cast<Pack<Out, kWidth>*>(target) = results;
}

template <class F, int kWidth, class Out, class... Ins>
HR_DEVICE void map_from(const MapOperands& operands, int64_t first) {
  store_results<F, kWidth, Out, Ins...>(
      operands.data[0] + first * sizeof(Out),
      Ins::template load<kWidth>(
          operands, operands.sources[Ins::kPlace] == Source::adjacent ? first * Ins::kSize : 0)...);
}

template <class F, int kWidth, class Out, class... Ins>
__global__ void map_flat(const FlatMap p) {
  const int64_t packs = p.count / kWidth;
#pragma unroll 1
  for (int64_t i = grid_index(); i < packs; i += grid_size()) {
    map_from<F, kWidth, Out, Ins...>(p.operands, i * kWidth);
  }
  if (const int64_t i = packs * kWidth + grid_index(); kWidth > 1 && i < p.count) {
    map_from<F, 1, Out, Ins...>(p.operands, i);
  }
}

template <class Index, class F, int kWidth, class Out, class... Ins>
__global__ void map_strided(const StridedMap<Index> p) {
#pragma unroll 1
  for (Index i = grid_index<Index>(); i < p.count; i += grid_size<Index>()) {
    const auto at = p.offsets(i);
    store_results<F, kWidth, Out, Ins...>(
        p.operands.data[0] + at[0], Ins::template load<kWidth>(p.operands, at[Ins::kPlace])...);
  }
}

#endif

}  // namespace hr::gpu
