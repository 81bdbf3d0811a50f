/// Resampling along one dimension, and the windows of images as columns. Each thread gathers one
/// element of the result, so there are no atomics.
#pragma once

#include "tensor_engine/cuda/kernels/offsets.h"
#include "tensor_engine/cuda/kernels/prelude.h"

namespace hr::gpu {

/// See cpu::ResamplingTaps.
struct ResampleArguments {
  void* result;
  const void* input;
  const int64_t* starts;
  const int64_t* sources;
  const void* weights;
  int64_t count;
  int64_t from;
  Divisor<int64_t> to;
  Divisor<int64_t> inner;
};

/// The height or the width of cpu::ConvolutionSizes.
struct WindowAxis {
  Divisor<int64_t> input;
  Divisor<int64_t> kernel;
  Divisor<int64_t> output;
  Divisor<int64_t> stride;
  int64_t dilation;
  int64_t padding;
};

struct PatchArguments {
  void* images;
  void* columns;
  int64_t count;
  WindowAxis y;
  WindowAxis x;
};

#ifdef HR_GPU_CODE

/// Leaves the quotient in `number`, and returns the remainder.
inline int64_t split_off(int64_t& number, const Divisor<int64_t>& size) {
  const int64_t whole = number;
  number = size.quotient(whole);
  return whole - number * size.value;
}

template <class T>
__global__ void resample(const ResampleArguments p) {
  const T* const weights = static_cast<const T*>(p.weights);
  for (int64_t at = grid_index(); at < p.count; at += grid_size()) {
    int64_t block = at;
    const int64_t column = split_off(block, p.inner);
    const int64_t row = split_off(block, p.to);
    const T* const input = static_cast<const T*>(p.input) + block * p.from * p.inner.value + column;
    T sum = 0;
    for (int64_t tap = p.starts[row]; tap < p.starts[row + 1]; ++tap) {
      sum += weights[tap] * input[p.sources[tap] * p.inner.value];
    }
    static_cast<T*>(p.result)[at] = sum;
  }
}

template <class T>
__global__ void unfold_patches(const PatchArguments p) {
  for (int64_t at = grid_index(); at < p.count; at += grid_size()) {
    int64_t plane = at;
    int64_t x = split_off(plane, p.x.output) * p.x.stride.value - p.x.padding;
    int64_t y = split_off(plane, p.y.output) * p.y.stride.value - p.y.padding;
    x += split_off(plane, p.x.kernel) * p.x.dilation;
    y += split_off(plane, p.y.kernel) * p.y.dilation;
    const bool inside = x >= 0 && x < p.x.input.value && y >= 0 && y < p.y.input.value;
    static_cast<T*>(p.columns)[at] =
        inside
            ? static_cast<const T*>(p.images)[(plane * p.y.input.value + y) * p.x.input.value + x]
            : T();
  }
}

/// The window whose element `tap` lies at `place`, or -1.
inline int64_t window_at(const WindowAxis& axis, int64_t place, int64_t tap) {
  int64_t window = place + axis.padding - tap * axis.dilation;
  return window >= 0 && split_off(window, axis.stride) == 0 && window < axis.output.value ? window
                                                                                          : -1;
}

template <class T>
__global__ void fold_patches(const PatchArguments p) {
  for (int64_t at = grid_index(); at < p.count; at += grid_size()) {
    int64_t plane = at;
    const int64_t x = split_off(plane, p.x.input);
    const int64_t y = split_off(plane, p.y.input);
    T sum = T();
    for (int64_t i = 0; i < p.y.kernel.value; ++i) {
      const int64_t row = window_at(p.y, y, i);
      for (int64_t j = 0; j < p.x.kernel.value && row >= 0; ++j) {
        const int64_t tap = (plane * p.y.kernel.value + i) * p.x.kernel.value + j;
        if (const int64_t column = window_at(p.x, x, j); column >= 0) {
          sum += static_cast<const T*>(
              p.columns)[(tap * p.y.output.value + row) * p.x.output.value + column];
        }
      }
    }
    static_cast<T*>(p.images)[at] = sum;
  }
}

#endif

}  // namespace hr::gpu
