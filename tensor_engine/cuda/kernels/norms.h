/// Layer, RMS and group normalisation of contiguous rows, with their gradients.
///
/// Only the input, the output and their gradients are of T. The rest is in its compute type.
#pragma once

#include "tensor_engine/cuda/kernels/rows.h"

namespace hr::gpu {

struct NormArguments {
  LineSizes sizes;
  const void* input;
  const void* grad;

  /// The output, the input's gradient, or parts of the gradients of the weight and of the bias.
  void* out;

  /// Each may be null.
  const void* weight;
  const void* bias;
  double* variance;

  void* mean;
  void* scale;
  double eps;
  bool centered;

  /// For group norm: a row is one of a sample's groups, and has a plane for each of its channels.
  /// No pack lies in two planes.
  int64_t groups;
  Divisor<int64_t> plane;
};

#ifdef HR_GPU_CODE

/// The weights or the biases of one row.
template <class Work, int kWidth, bool kGrouped>
class RowParameter {
 public:
  RowParameter(const NormArguments& p, const void* values, int64_t row, Work absent)
      : values_(static_cast<const Work*>(values)), plane_(p.plane), absent_(absent) {
    if (kGrouped && values_ != nullptr) {
      values_ += row % p.groups * plane_.quotient(p.sizes.length);
    }
  }

  Pack<Work, kWidth> at(int64_t i) const {
    if (!kGrouped && values_ != nullptr) {
      return *reinterpret_cast<const Pack<Work, kWidth>*>(values_ + i);
    }
    const Work value = values_ == nullptr ? absent_ : values_[plane_.quotient(i)];
    Pack<Work, kWidth> pack;
    for (int k = 0; k < kWidth; ++k) {
      pack.items[k] = value;
    }
    return pack;
  }

 private:
  const Work* values_;
  Divisor<int64_t> plane_;
  Work absent_;
};

template <class T, int kWidth, bool kGrouped>
__global__ void __launch_bounds__(kMostRowThreads) normalize(const NormArguments p) {
  using Work = element::ComputeType<T>;
  using Found = Spread<Work>;
  const auto join = [](Found a, Found b) { return Found::join(a, b); };
  for_each_line<RowTeam>(p.sizes.lines, [&](int64_t row, bool live) {
    const LinePacks<T, kWidth> packs(p.sizes, row, live);
    // All is counted from the row's first element, so that a large mean costs no digits.
    const Work origin = p.centered ? packs.load(p.input, 0)[0] : 0;
    const auto load = [&](int64_t i) {
      auto x = packs.load(p.input, i);
      for (int k = 0; k < kWidth; ++k) {
        x[k] -= origin;
      }
      return x;
    };
    Found found{};
    packs.for_each([&](int64_t i) {
      // A pack's own moments need no division.
      const auto x = load(i);
      Found own{kWidth, 0, 0};
      for (int k = 0; k < kWidth; ++k) {
        own.mean += p.centered ? x[k] / kWidth : 0;
      }
      for (int k = 0; k < kWidth; ++k) {
        own.squares += (x[k] - own.mean) * (x[k] - own.mean);
      }
      found = join(found, own);
    });
    found = RowTeam::fold(found, join);
    const Work variance = found.squares / static_cast<Work>(p.sizes.length);
    const Work scale = 1 / std::sqrt(variance + static_cast<Work>(p.eps));
    if (live && RowTeam::lane() == 0) {
      static_cast<Work*>(p.mean)[row] = origin + found.mean;
      static_cast<Work*>(p.scale)[row] = scale;
      if (p.variance != nullptr) {
        p.variance[row] = variance;
      }
    }
    const RowParameter<Work, kWidth, kGrouped> weights(p, p.weight, row, 1);
    const RowParameter<Work, kWidth, kGrouped> biases(p, p.bias, row, 0);
    packs.for_each([&](int64_t i) {
      const auto x = load(i);
      const auto weight = weights.at(i);
      const auto bias = biases.at(i);
      packs.store(p.out, i, [&](int k) {
        return (x[k] - found.mean) * scale * weight.items[k] + bias.items[k];
      });
    });
  });
}

template <class T, int kWidth, bool kGrouped>
__global__ void __launch_bounds__(kMostRowThreads) normalize_backward(const NormArguments p) {
  using Work = element::ComputeType<T>;
  for_each_line<RowTeam>(p.sizes.lines, [&](int64_t row, bool live) {
    const LinePacks<T, kWidth> packs(p.sizes, row, live);
    const RowParameter<Work, kWidth, kGrouped> weights(p, p.weight, row, 1);
    const Work mean = static_cast<const Work*>(p.mean)[row];
    const Work scale = static_cast<const Work*>(p.scale)[row];
    TwoSums<Work> sums{};
    packs.for_each([&](int64_t i) {
      const auto x = packs.load(p.input, i);
      const auto g = packs.load(p.grad, i);
      const auto weight = weights.at(i);
      for (int k = 0; k < kWidth; ++k) {
        sums.first += g[k] * weight.items[k];
        sums.second += g[k] * weight.items[k] * (x[k] - mean);
      }
    });
    sums = team_sum(sums);
    const Work offset = p.centered ? sums.first / static_cast<Work>(p.sizes.length) : 0;
    const Work slope = sums.second / static_cast<Work>(p.sizes.length) * scale;
    packs.for_each([&](int64_t i) {
      const auto x = packs.load(p.input, i);
      const auto g = packs.load(p.grad, i);
      const auto weight = weights.at(i);
      packs.store(p.out, i, [&](int k) {
        return (g[k] * weight.items[k] - offset - (x[k] - mean) * scale * slope) * scale;
      });
    });
  });
}

/// For the rows that each y of the grid takes, a row of sums for the weight and one for the bias.
template <class T>
__global__ void __launch_bounds__(kMostRowThreads) sum_columns(const NormArguments p) {
  using Work = element::ComputeType<T>;
  using Sums = TwoSums<Work>;
  const int64_t width = p.sizes.length;
  for_each_line<ColumnTeam>(width, [&](int64_t column, bool live) {
    Sums sums{};
#pragma unroll 4
    for (int64_t row = blockIdx.y * blockDim.y + threadIdx.y; row < (live ? p.sizes.lines : 0);
         row += gridDim.y * blockDim.y) {
      const Work g = static_cast<const T*>(p.grad)[row * width + column];
      const Work x = static_cast<const T*>(p.input)[row * width + column];
      sums.first +=
          g * (x - static_cast<const Work*>(p.mean)[row]) * static_cast<const Work*>(p.scale)[row];
      sums.second += g;
    }
    sums = ColumnTeam::fold(sums, [](Sums a, Sums b) { return a + b; });
    if (live && ColumnTeam::lane() == 0) {
      Work* const parts = static_cast<Work*>(p.out) + 2 * width * blockIdx.y + column;
      parts[0] = sums.first;
      parts[width] = sums.second;
    }
  });
}

/// The same two rows for each sample of a group norm.
template <class T, int kWidth>
__global__ void __launch_bounds__(kMostRowThreads) sum_planes(const NormArguments p) {
  using Work = element::ComputeType<T>;
  const int64_t per_group = p.plane.quotient(p.sizes.length);
  const int64_t channels = p.groups * per_group;
  const LineSizes planes{p.sizes.lines * per_group, p.plane.value, 1};
  for_each_line<RowTeam>(planes.lines, [&](int64_t plane, bool live) {
    const LinePacks<T, kWidth> packs(planes, plane, live);
    const Work mean = static_cast<const Work*>(p.mean)[plane / per_group];
    TwoSums<Work> sums{};
    packs.for_each([&](int64_t i) {
      const auto x = packs.load(p.input, i);
      const auto g = packs.load(p.grad, i);
      for (int k = 0; k < kWidth; ++k) {
        sums.first += g[k] * (x[k] - mean);
        sums.second += g[k];
      }
    });
    sums = team_sum(sums);
    if (live && RowTeam::lane() == 0) {
      Work* const parts = static_cast<Work*>(p.out) + plane + plane / channels * channels;
      parts[0] = sums.first * static_cast<const Work*>(p.scale)[plane / per_group];
      parts[channels] = sums.second;
    }
  });
}

#endif

}  // namespace hr::gpu
