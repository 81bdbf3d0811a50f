/// The targets and the losses of a choice among classes. Tensors are contiguous.
#pragma once

#include "tensor_engine/cuda/kernels/teams.h"

namespace hr::gpu {

/// A total that one launch both finds and uses if it has one block. Otherwise each block leaves its
/// part, and a second launch goes on from those.
struct Total {
  /// Two for each block.
  double* parts;
  bool from_parts;
};

struct TargetArguments {
  const int64_t* targets;

  /// May be null.
  const void* weights;
  int64_t* classes;
  void* shares;
  int64_t count;
  int64_t class_count;
  int64_t ignored;
  bool averaged;
  Total total;
  Alarm alarm;
};

struct ClassLossArguments {
  const void* scores;
  const int64_t* classes;
  const void* shares;

  /// Null unless the scores are logits.
  const void* terms;
  void* out;
  int64_t count;
  int64_t class_count;
  int64_t inner;

  /// Whether each loss is kept, and whether the total of none is NaN.
  bool each;
  bool averaged;
  Total total;
};

#ifdef HR_GPU_CODE

/// Calls `use` with the sum of `term(i)` for i below `count`, in the launch that has it.
template <class Term, class Use>
void with_total(const Total& total, int64_t count, Term term, Use use) {
  using Sums = TwoSums<double>;
  Sums* const parts = reinterpret_cast<Sums*>(total.parts);
  Sums sums{};
  if (total.from_parts) {
    for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x) {
      sums = sums + parts[block];
    }
  } else {
    for (int64_t i = grid_index(); i < count; i += grid_size()) {
      sums = sums + term(i);
    }
  }
  sums = team_sum(sums);
  if (total.from_parts || gridDim.x == 1) {
    use(sums);
  } else if (threadIdx.x == 0) {
    parts[blockIdx.x] = sums;
  }
}

template <class T>
__global__ void read_targets(const TargetArguments p) {
  T* const shares = static_cast<T*>(p.shares);
  const auto read = [&](int64_t i) {
    const int64_t target = p.targets[i];
    const bool counts = target != p.ignored && target >= 0 && target < p.class_count;
    if (!counts && target != p.ignored) {
      report(p.alarm, target, p.class_count);
    }
    p.classes[i] = counts ? target : -1;
    shares[i] = !counts ? 0 : p.weights != nullptr ? static_cast<const T*>(p.weights)[target] : 1;
    return TwoSums<double>{shares[i], 0};
  };
  with_total(p.total, p.count, read, [&](TwoSums<double> total) {
    for (int64_t i = grid_index(); p.averaged && i < p.count; i += grid_size()) {
      shares[i] = p.classes[i] < 0 ? 0 : static_cast<T>(shares[i] / total.first);
    }
  });
}

template <class T>
__global__ void class_loss(const ClassLossArguments p) {
  const T* const terms = static_cast<const T*>(p.terms);
  T* const out = static_cast<T*>(p.out);
  const auto loss_of = [&](int64_t i) {
    const int64_t chosen = p.classes[i];
    T loss = 0;
    if (chosen >= 0) {
      const int64_t at = (i / p.inner * p.class_count + chosen) * p.inner + i % p.inner;
      const T picked = static_cast<const T*>(p.scores)[at];
      loss = static_cast<const T*>(p.shares)[i] *
             (terms != nullptr ? terms[2 * i] - picked + std::log(terms[2 * i + 1]) : -picked);
    }
    if (p.each) {
      out[i] = loss;
    }
    return TwoSums<double>{loss, chosen >= 0 ? 1.0 : 0.0};
  };
  with_total(p.total, p.count, loss_of, [&](TwoSums<double> total) {
    if (!p.each && grid_index() == 0) {
      *out = p.averaged && total.second == 0 ? element::kNaN<T> : static_cast<T>(total.first);
    }
  });
}

#endif

}  // namespace hr::gpu
