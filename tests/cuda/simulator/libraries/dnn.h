/// What the fakes of cuDNN share.
#pragma once

#include "tests/cuda/simulator/libraries/fakes.h"

#pragma GCC visibility push(default)
#include <cudnn.h>
#pragma GCC visibility pop

struct cudnnContext : sim::Handle {};

/// A tensor of either interface.
struct cudnnTensorStruct {
  /// Refuses what cuDNN does not take, and any layout but NCHW and NHWC without gaps.
  void describe(cudnnDataType_t of, std::vector<sim::Int> shape, std::vector<sim::Int> steps);

  sim::Int count() const;
  sim::Int pixels() const { return count() / sizes[0] / sizes[1]; }
  bool lies(bool channels_last) const;

  /// Of the element at `pixel`, which counts in row-major order.
  sim::Int place(sim::Int sample, sim::Int channel, sim::Int pixel) const {
    return sample * strides[0] + channel * strides[1] + pixel * strides.back();
  }

  sim::Elements open(const void* data) const { return {data, type, count()}; }

  friend bool operator==(const cudnnTensorStruct&, const cudnnTensorStruct&) = default;

  cudaDataType type{};
  std::vector<sim::Int> sizes;
  std::vector<sim::Int> strides;
};

namespace sim {

inline constexpr auto enter_dnn = enter_as<cudnnStatus_t>;

/// Windows that slide over an input, with an entry for each spatial dimension.
struct Windows {
  /// Refuses unless they make `output` of `input`.
  void check(const cudnnTensorStruct& input, const cudnnTensorStruct& output) const;

  /// For each pixel of the output and each place in the kernel, the input's pixel or -1.
  std::vector<std::vector<Int>> pixels(const cudnnTensorStruct& input,
                                       const cudnnTensorStruct& output) const;

  std::vector<Int> kernel;
  std::vector<Int> stride;
  std::vector<Int> padding;
  std::vector<Int> dilation;
};

}  // namespace sim
