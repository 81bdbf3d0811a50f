/// Batch normalisation where cuDNN has none. The input is [outer, channels, inner] without gaps.
///
/// Only the input, the output and their gradients are of T. The rest is in its compute type.
#pragma once

#include "tensor_engine/cuda/kernels/teams.h"

namespace hr::gpu {

struct ChannelArguments {
  const void* input;

  /// Null in the forward pass.
  const void* grad;
  void* out;
  const void* mean;
  const void* scale;
  const void* weight;
  const void* bias;

  /// The gradients of the weight and then of the bias, if the statistics are the input's.
  const void* sums;
  int64_t count;
  Divisor<int64_t> channels;
  Divisor<int64_t> inner;
};

#ifdef HR_GPU_CODE

/// The output, or the input's gradient. A pack lies in one plane, or `inner` is 1 and it lies in
/// one pixel.
template <class T, int kWidth>
__global__ void scale_channels(const ChannelArguments p) {
  using Work = element::ComputeType<T>;
  using Items = Pack<T, kWidth>;
  const Work share = static_cast<Work>(p.channels.value) / static_cast<Work>(p.count);
  for (int64_t i = grid_index(); i * kWidth < p.count; i += grid_size()) {
    const int64_t plane = p.inner.quotient(i * kWidth);
    const int64_t first = plane - p.channels.quotient(plane) * p.channels.value;
    const Items x = static_cast<const Items*>(p.input)[i];
    Items items = p.grad == nullptr ? x : static_cast<const Items*>(p.grad)[i];
    for (int k = 0; k < kWidth; ++k) {
      const auto own = [&](const void* numbers, int64_t row = 0) {
        const int64_t channel = p.inner.value == 1 ? first + k : first;
        return static_cast<const Work*>(numbers)[row * p.channels.value + channel];
      };
      const Work standard = (static_cast<Work>(x.items[k]) - own(p.mean)) * own(p.scale);
      Work value = items.items[k];
      if (p.sums != nullptr) {
        value -= (standard * own(p.sums) + own(p.sums, 1)) * share;
      }
      items.items[k] = static_cast<T>(p.grad == nullptr ? standard * own(p.weight) + own(p.bias)
                                                        : value * own(p.scale) * own(p.weight));
    }
    static_cast<Items*>(p.out)[i] = items;
  }
}

/// For the elements that each y of the grid takes, a row of `sums`.
template <class T, class Team>
__global__ void __launch_bounds__(kFoldThreads) sum_channels(const ChannelArguments p) {
  using Work = element::ComputeType<T>;
  using Sums = TwoSums<Work>;
  const int64_t channels = p.channels.value;
  const int64_t length = p.channels.quotient(p.count);
  for_each_line<Team>(channels, [&](int64_t channel, bool live) {
    const Work mean = static_cast<const Work*>(p.mean)[channel];
    Sums sums{};
    for (int64_t j = blockIdx.y * Team::size() + Team::lane(); j < (live ? length : 0);
         j += gridDim.y * Team::size()) {
      const int64_t at = j + (p.inner.quotient(j) * (channels - 1) + channel) * p.inner.value;
      const Work g = static_cast<const T*>(p.grad)[at];
      sums.first += g * (static_cast<Work>(static_cast<const T*>(p.input)[at]) - mean);
      sums.second += g;
    }
    sums = Team::fold(sums, [](Sums a, Sums b) { return a + b; });
    if (live && Team::lane() == 0) {
      Work* const parts = static_cast<Work*>(p.out) + 2 * channels * blockIdx.y + channel;
      parts[0] = sums.first * static_cast<const Work*>(p.scale)[channel];
      parts[channels] = sums.second;
    }
  });
}

#endif

}  // namespace hr::gpu
