/// The kernels that call a functor with each number below a count. See cuda/maps/each.h.
#pragma once

#include "tensor_engine/cuda/kernels/offsets.h"
#include "tensor_engine/cuda/kernels/prelude.h"

namespace hr::gpu {

template <class F>
struct Each {
  F functor;
  int64_t count;
  void* target;
};

/// How many elements a generator makes at once.
template <class F>
inline constexpr int kGroupOf = 1;
template <class F>
  requires(F::kGroup > 1)
inline constexpr int kGroupOf<F> = F::kGroup;

#ifdef HR_GPU_CODE

template <class F>
__global__ void for_each(const Each<F> p) {
#pragma unroll 1
  for (int64_t i = grid_index(); i < p.count; i += grid_size()) {
    p.functor(i);
  }
}

template <class F, class T>
__global__ void generate(const Each<F> p) {
  constexpr int kGroup = kGroupOf<F>;
  auto* target = static_cast<element::Stored<T>*>(p.target);
#pragma unroll 1
  for (int64_t i = grid_index(); i * kGroup < p.count; i += grid_size()) {
    const auto made = p.functor(i);
    if constexpr (kGroup == 1) {
      target[i] = element::cast<T>(made);
    } else {
      Pack<T, kGroup> pack;
      for (int k = 0; k < kGroup; ++k) {
        pack.items[k] = element::cast<T>(made[k]);
      }
      if ((i + 1) * kGroup <= p.count &&
          reinterpret_cast<uint64_t>(target) % alignof(Pack<T, kGroup>) == 0) {
        reinterpret_cast<Pack<T, kGroup>*>(target)[i] = pack;
        continue;
      }
      for (int k = 0; k < kGroup; ++k) {
        if (i * kGroup + k < p.count) {
          target[i * kGroup + k] = pack.items[k];
        }
      }
    }
  }
}

#endif

}  // namespace hr::gpu
