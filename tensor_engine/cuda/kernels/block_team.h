/// A whole block as one team, on CUB. It is apart since CUB's headers take NVRTC a while.
#pragma once

#include <cub/block/block_reduce.cuh>

#include "tensor_engine/cuda/kernels/teams.h"

namespace hr::gpu {

/// Of kFoldThreads along x. Lane 0 gets the result.
struct BlockTeam : RowTeam {
  template <class T, class Join>
  static T fold(T value, Join join) {
    using Reduce = cub::BlockReduce<T, kFoldThreads>;
    __shared__ typename Reduce::TempStorage scratch;
    __syncthreads();
    return Reduce(scratch).Reduce(value, join);
  }
};

}  // namespace hr::gpu
