/// Turns the levels of a batch of images into the numbers that a table has for them.
#pragma once

#include "tensor_engine/cuda/kernels/prelude.h"

namespace hr::gpu {

/// `levels` and `result` lie alike, without gaps. `table` has 256 elements for each channel.
struct LookUp {
  void* result;
  const uint8_t* levels;
  const void* table;
  int64_t count;
  int64_t channels;
  int64_t channel_stride;
};

#ifdef HR_GPU_CODE

/// Only the size of T matters.
template <class T, class Index>
__global__ void look_up(LookUp p) {
  const auto count = static_cast<Index>(p.count);
  for (Index i = grid_index<Index>(); i < count; i += grid_size<Index>()) {
    const Index channel = i / static_cast<Index>(p.channel_stride) % static_cast<Index>(p.channels);
    static_cast<T*>(p.result)[i] = static_cast<const T*>(p.table)[channel * 256 + p.levels[i]];
  }
}

#endif

}  // namespace hr::gpu
