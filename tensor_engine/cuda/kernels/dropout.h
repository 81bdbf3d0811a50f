/// Dropout with the draws of cpu::Dropout: element i takes word i of the key's stream.
#pragma once

#include "tensor_engine/cuda/kernels/offsets.h"
#include "tensor_engine/cuda/kernels/prelude.h"
#include "tensor_engine/elements/philox.h"

namespace hr::gpu {

struct DropoutArguments {
  void* target;
  const void* source;
  int64_t count;
  uint64_t key;

  /// The smallest word that keeps its element, and what that is multiplied by.
  uint32_t least;
  double scale;

  /// Both tensors start at a multiple of four elements.
  bool aligned;
};

#ifdef HR_GPU_CODE

template <class T>
__global__ void dropout(const DropoutArguments p) {
  using Work = element::ComputeType<T>;
  using Four = Pack<T, 4>;
  const auto scale = static_cast<Work>(p.scale);
  for (int64_t i = grid_index(); 4 * i < p.count; i += grid_size()) {
    const element::Block words = element::philox_block(p.key, i);
    const auto dropped = [&](T x, int k) {
      return static_cast<T>(static_cast<Work>(x) * (words[k] >= p.least ? scale : 0));
    };
    if (p.aligned && 4 * i + 4 <= p.count) {
      Four pack = static_cast<const Four*>(p.source)[i];
      for (int k = 0; k < 4; ++k) {
        pack.items[k] = dropped(pack.items[k], k);
      }
      static_cast<Four*>(p.target)[i] = pack;
      continue;
    }
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      if (const int64_t at = 4 * i + k; at < p.count) {
        static_cast<T*>(p.target)[at] = dropped(static_cast<const T*>(p.source)[at], k);
      }
    }
  }
}

#endif

}  // namespace hr::gpu
