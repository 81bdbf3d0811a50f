/// The functions of cpu/pooling/pool.h on the working GPU, for 16-bit floats too.
#pragma once

#include "tensor_engine/cpu/pooling/pool.h"

namespace hr::cuda {

/// cuDNN does not tell where a maximum is, so these three are kernels.
void pool_largest(const Tensor& result, const Tensor& places, const Tensor& input,
                  const cpu::PooledAxes& axes, bool channels_last);

/// Each place lies in its window.
void take_places(const Tensor& pooled, const Tensor& places, const Tensor& images,
                 const cpu::PooledAxes& axes, bool channels_last);
void put_places(const Tensor& pooled, const Tensor& places, const Tensor& images,
                const cpu::PooledAxes& axes, bool channels_last);

void pool_means(const Tensor& pooled, const Tensor& images, const cpu::PooledAxes& axes,
                bool channels_last);
void spread_means(const Tensor& pooled, const Tensor& images, const cpu::PooledAxes& axes,
                  bool channels_last);

/// One of the last two on cuDNN. `windows` has the kernel, stride, padding and dilation of each
/// dimension. False if cuDNN is off or has no such pooling, and then nothing is done.
bool pool_on_cudnn(const Tensor& pooled, const Tensor& images, const Dims& windows,
                   bool counts_padding, bool channels_last, bool back);

}  // namespace hr::cuda
