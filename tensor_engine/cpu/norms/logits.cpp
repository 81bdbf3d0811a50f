#include "tensor_engine/cpu/norms/logits.h"

#include <algorithm>
#include <array>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/norms/sums.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/simd.h"
#include "tensor_engine/elements/layer_math.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// A NaN may be passed over: it reaches the sum anyway.
template <class T>
T largest_of(const T* row, Int width) {
  T largest = row[0];
  Int i = 0;
  if (width >= kSumLanes) {
    std::array<T, kSumLanes> lanes{};
    lanes.fill(largest);
    for (; i + kSumLanes <= width; i += kSumLanes) {
#pragma GCC unroll 1
      for (int lane = 0; lane < kSumLanes; ++lane) {
        lanes[lane] = row[i + lane] > lanes[lane] ? row[i + lane] : lanes[lane];
      }
    }
    for (const T lane : lanes) {
      largest = lane > largest ? lane : largest;
    }
  }
  for (; i < width; ++i) {
    largest = row[i] > largest ? row[i] : largest;
  }
  return largest;
}

template <class T>
void terms_of_row(T* terms, const T* row, Int width) {
  const T largest = largest_of(row, width);
  LaneSums sums;
  sums.add(width, [&](Int i) { return SumPair{math::decay(row[i] - largest)}; });
  terms[0] = largest;
  terms[1] = static_cast<T>(sums.total().first);
}

template <class T>
void differentiate_row(T* __restrict out, const T* row, Int width, Int target, const T* terms,
                       T factor) {
  const T largest = terms[0];
  const T share = factor / terms[1];
  for (Int i = 0; i < width; ++i) {
    out[i] = math::decay(row[i] - largest) * share;
  }
  out[target] -= factor;
}

}  // namespace

Tensor softmax_terms(const Tensor& logits, const Tensor& classes) {
  const Int width = logits.size(1);
  Tensor result = allocate({logits.size(0), 2}, logits.dtype());
  switch_dtype<kFloats>("cross_entropy", logits.dtype(), [&]<class T>(T) {
    const auto run = at_best_level<terms_of_row<T>>();
    const T* rows = logits.data<T>();
    const Int* targets = classes.data<Int>();
    T* terms = result.data<T>();
    parallel_for(logits.size(0), grain_for(width), [&](Int begin, Int end) {
      for (Int row = begin; row < end; ++row) {
        if (targets[row] == kNoClass) {
          std::fill_n(terms + 2 * row, 2, T{});
        } else {
          run(terms + 2 * row, rows + row * width, width);
        }
      }
    });
  });
  return result;
}

Tensor cross_entropy_backward(const Tensor& logits, const Tensor& classes, const Tensor& terms,
                              const Tensor& factors) {
  const Int width = logits.size(1);
  Tensor result = allocate(logits.shape(), logits.dtype());
  switch_dtype<kFloats>("cross_entropy", logits.dtype(), [&]<class T>(T) {
    const auto run = at_best_level<differentiate_row<T>>();
    const T* rows = logits.data<T>();
    const Int* targets = classes.data<Int>();
    const T* term = terms.data<T>();
    const T* factor = factors.data<T>();
    T* out = result.data<T>();
    parallel_for(logits.size(0), grain_for(width), [&](Int begin, Int end) {
      for (Int row = begin; row < end; ++row) {
        if (targets[row] == kNoClass) {
          std::fill_n(out + row * width, width, T{});
        } else {
          run(out + row * width, rows + row * width, width, targets[row], term + 2 * row,
              factor[row]);
        }
      }
    });
  });
  return result;
}

}  // namespace hr::cpu
