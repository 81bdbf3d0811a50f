/// The one thing that nvcc compiles: CUB's device-wide sort, which launches its own kernels.
#pragma once

#include <cuda_runtime_api.h>

#include "tensor_engine/cuda/abi.h"

namespace hr::cuda {

/// On the current device. With no `scratch`, it only sets `scratch_size`.
cudaError_t radix_sort(const RadixSort& sort, void* scratch, std::size_t& scratch_size,
                       cudaStream_t stream);

}  // namespace hr::cuda
