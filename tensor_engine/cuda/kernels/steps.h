/// The kernel that updates many arrays in one launch, and the rules that it does so by.
#pragma once

#include "tensor_engine/cuda/kernels/offsets.h"
#include "tensor_engine/cuda/kernels/prelude.h"

namespace hr::gpu {

/// The arithmetic of cpu/steps/rules.h, whose arrays and settings these are.
template <class T>
struct StepRule {
  static constexpr int kArrays = 5;
  static constexpr bool is_written(int array) { return array != 1; }

  void operator()(T& parameter, const T& gradient, T& first, T& second, T& third) const {
    T move = maximize ? -gradient : gradient;
    if (weight_decay != 0) {
      move += parameter * weight_decay;
    }
    if (is_sgd && has_first) {
      first = first * momentum + move * intake;
      move = nesterov ? move + first * momentum : first;
    } else if (!is_sgd) {
      T square = second = second * square_keeps + move * square_takes * move;
      first = first * mean_keeps + move * mean_takes;
      if (is_adam) {
        move = first;
        square = third = third > square ? third : square;
      } else if (has_first) {
        square -= first * first;
      }
      move /= std::sqrt(square) * root_scale + eps;
      if (!is_adam) {
        move = third = third * momentum + move;
      }
    }
    parameter = parameter * shrink - move * rate;
  }

  T rate;
  T weight_decay;
  T shrink;
  T mean_keeps;
  T mean_takes;
  T square_keeps;
  T square_takes;
  T momentum;
  T intake;
  T root_scale;
  T eps;
  bool is_sgd;
  bool is_adam;
  bool has_first;
  bool nesterov;
  bool maximize;
};

template <class T>
struct ScaleRule {
  static constexpr int kArrays = 1;
  static constexpr bool is_written(int /*array*/) { return true; }

  void operator()(T& value) const {
    if (found != nullptr && !std::isfinite(value)) {
      *found = 1;
    }
    value *= factor;
  }

  T factor;
  float* found;
};

/// How many elements of a job one block takes.
inline constexpr int kChunk = 4096;

template <class Rule>
struct Jobs {
  static constexpr int kMost = 3840 / (8 * Rule::kArrays + 12);

  Rule rule;

  /// For a rule that has a factor.
  const double* factor;
  int size;

  /// An array that is null holds zeros, and forgets what is written to it.
  void* data[kMost][Rule::kArrays];
  int64_t counts[kMost];
  unsigned first_blocks[kMost];
};

#ifdef HR_GPU_CODE

template <int kWidth, class T, int... kArray, class Rule>
HR_DEVICE void apply_at(const Rule& rule, T* const* arrays, int64_t i) {
  using Packed = Pack<T, kWidth>;
  Packed packs[] = {arrays[kArray] == nullptr ? Packed{}
                                              : *reinterpret_cast<Packed*>(arrays[kArray] + i)...};
#pragma unroll
  for (int k = 0; k < kWidth; ++k) {
    element::ComputeType<T> values[] = {packs[kArray].items[k]...};
    rule(values[kArray]...);
    ((packs[kArray].items[k] = T(values[kArray])), ...);
  }
  const auto store = [&](int array) {
    if (Rule::is_written(array) && arrays[array] != nullptr) {
      *reinterpret_cast<Packed*>(arrays[array] + i) = packs[array];
    }
  };
  (store(kArray), ...);
}

template <class Rule, class T, int... kArray>
__global__ void run_jobs(const Jobs<Rule> p) {
  int job = 0;
  for (int end = p.size; end - job > 1;) {
    const int middle = (job + end) / 2;
    if (p.first_blocks[middle] <= blockIdx.x) {
      job = middle;
    } else {
      end = middle;
    }
  }
  Rule rule = p.rule;
  if constexpr (requires { rule.factor; }) {
    rule.factor = static_cast<element::ComputeType<T>>(*p.factor);
  }
  T* const arrays[] = {static_cast<T*>(p.data[job][kArray])...};
  const int64_t first = int64_t{blockIdx.x - p.first_blocks[job]} * kChunk;
  const int count = static_cast<int>(std::min<int64_t>(p.counts[job] - first, kChunk));
  constexpr int kWidth = 16 / sizeof(T);
  const bool aligned = (reinterpret_cast<uint64_t>(arrays[kArray]) | ...) % 16 == 0;
  const int packed = aligned ? count / kWidth * kWidth : 0;
  for (int i = threadIdx.x * kWidth; i < packed; i += blockDim.x * kWidth) {
    apply_at<kWidth, T, kArray...>(rule, arrays, first + i);
  }
  for (int i = packed + threadIdx.x; i < count; i += blockDim.x) {
    apply_at<1, T, kArray...>(rule, arrays, first + i);
  }
}

#endif

}  // namespace hr::gpu
