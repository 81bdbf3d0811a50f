/// The alignments of connectionist temporal classification. A sample's states are its labels, with
/// a blank before and after each.
#pragma once

#include "tensor_engine/cuda/kernels/prelude.h"
#include "tensor_engine/elements/joins.h"

namespace hr::gpu {

inline constexpr int kMostCtcThreads = 512;

/// Where its labels start, how many there are, and its number of steps.
struct CtcSample {
  int64_t start;
  int64_t count;
  int64_t steps;
};

struct CtcArguments {
  /// Contiguous, by step, sample and class.
  const void* scores;
  const int64_t* labels;
  const CtcSample* samples;

  /// By direction, sample, step and state: the log-probability of the paths that end there.
  double* paths;

  /// For each sample, that of all its paths.
  double* totals;

  /// The losses, or the probabilities that the posteriors are taken from.
  void* out;
  int64_t steps;
  int64_t batch;
  int64_t classes;
  int64_t states;
  int64_t blank;
  Alarm alarm;
};

#ifdef HR_GPU_CODE

inline constexpr double kNever = -element::kInfinity<double>;

/// One that is out of range is reported, and counts as the blank.
inline int64_t label_of(const CtcArguments& p, const CtcSample& sample, int64_t state) {
  const int64_t label = state % 2 == 0 ? p.blank : p.labels[sample.start + state / 2];
  if (label < 0 || label >= p.classes) {
    report(p.alarm, label, p.classes);
    return p.blank;
  }
  return label;
}

/// A block for each sample. The grid's y is 1 for the paths from the end.
template <class T>
__global__ void __launch_bounds__(kMostCtcThreads) ctc_paths(const CtcArguments p) {
  const element::joins::LogOfSum<double> log_sum{};
  const bool reversed = blockIdx.y == 1;
  for (int64_t n = blockIdx.x; n < p.batch; n += gridDim.x) {
    const CtcSample sample = p.samples[n];
    const int64_t width = 2 * sample.count + 1;
    const auto label = [&](int64_t s) { return label_of(p, sample, reversed ? width - 1 - s : s); };
    double* const paths = p.paths + (blockIdx.y * p.batch + n) * p.steps * p.states;
    // A sample without steps has its labels checked too.
    for (int64_t s = threadIdx.x; s < width && sample.steps == 0; s += blockDim.x) {
      label(s);
    }
    for (int64_t step = 0; step < sample.steps; ++step) {
      const int64_t row = (reversed ? sample.steps - 1 - step : step) * p.batch + n;
      for (int64_t s = threadIdx.x; s < width; s += blockDim.x) {
        const int64_t own = label(s);
        double sum = s < 2 ? 0 : kNever;
        if (step > 0) {
          const double* const above = paths + (step - 1) * p.states + s;
          sum = s > 0 ? log_sum(above[0], above[-1]) : above[0];
          sum = s > 1 && own != label(s - 2) ? log_sum(sum, above[-2]) : sum;
        }
        paths[step * p.states + s] = sum + static_cast<const T*>(p.scores)[row * p.classes + own];
      }
      __syncthreads();
    }
    if (threadIdx.x == 0 && !reversed) {
      double total = width == 1 ? 0 : kNever;
      if (sample.steps > 0) {
        const double* const last = paths + (sample.steps - 1) * p.states + width - 1;
        total = width > 1 ? log_sum(last[0], last[-1]) : last[0];
      }
      p.totals[n] = total;
      if (gridDim.y == 1) {
        static_cast<T*>(p.out)[n] = static_cast<T>(-total);
      }
    }
  }
}

/// A thread for each step of each sample, so that no two add to one class.
template <class T>
__global__ void ctc_posteriors(const CtcArguments p) {
  for (int64_t row = grid_index(); row < p.steps * p.batch; row += grid_size()) {
    const int64_t step = row / p.batch;
    const int64_t n = row % p.batch;
    const CtcSample sample = p.samples[n];
    const int64_t width = step < sample.steps ? 2 * sample.count + 1 : 0;
    const int64_t before = (n * p.steps + step) * p.states;
    const int64_t after = ((p.batch + n) * p.steps + sample.steps - 1 - step) * p.states;
    for (int64_t s = 0; s < width; ++s) {
      const int64_t at = row * p.classes + label_of(p, sample, s);
      const double score = static_cast<const T*>(p.scores)[at];
      const double through =
          score == kNever ? kNever : p.paths[before + s] + p.paths[after + width - 1 - s] - score;
      static_cast<T*>(p.out)[at] -= static_cast<T>(std::exp(through - p.totals[n]));
    }
  }
}

#endif

}  // namespace hr::gpu
