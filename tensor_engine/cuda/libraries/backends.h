/// What the process lets NVIDIA's libraries do: the switches of `hr.backends`.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>

namespace hr::cuda {

/// The defaults are PyTorch's.
struct Backends {
  /// Products of float32 may round their factors to the 10 bits of TensorFloat-32.
  std::atomic<bool> matmul_tf32 = false;

  /// Products of 16-bit floats may round parts of their sums to 16 bits.
  std::atomic<bool> float16_sums = true;
  std::atomic<bool> bfloat16_sums = true;

  /// Without cuDNN its operators run on plain kernels, which are slow for convolutions.
  std::atomic<bool> cudnn = true;
  std::atomic<bool> cudnn_tf32 = true;
  std::atomic<bool> cudnn_deterministic = false;

  /// Each new shape of convolution times several plans, and keeps the fastest.
  std::atomic<bool> cudnn_benchmark = false;
};

Backends& backends();

/// Such as 91900 for 9.19.0. None without a GPU or without cuDNN.
std::optional<std::size_t> cudnn_version();

}  // namespace hr::cuda
