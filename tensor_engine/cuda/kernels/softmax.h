/// Softmax and the cross entropy of logits, with their gradients.
#pragma once

#include "tensor_engine/cuda/kernels/rows.h"

namespace hr::gpu {

struct SoftmaxArguments {
  LineSizes sizes;
  void* out;

  /// For the gradient, the input is the softmax.
  const void* input;
  const void* grad;
  bool logarithm;
};

/// See cpu/norms/logits.h.
struct LogitsArguments {
  LineSizes sizes;
  const void* logits;
  const int64_t* classes;
  void* terms;
  const void* factors;
  void* out;
};

#ifdef HR_GPU_CODE

/// The largest element, and the sum of the exponentials of the elements less that.
template <class Work>
struct Exponentials {
  static Exponentials join(Exponentials a, Exponentials b) {
    const Work largest = std::max(a.largest, b.largest);
    return {largest, a.sum * std::exp(a.largest - largest) + b.sum * std::exp(b.largest - largest)};
  }

  Work largest;
  Work sum;
};

/// In one pass (Milakov and Gimelshein, 2018). A NaN is never the largest, but reaches the sum.
template <class T, int kWidth, class Work = element::ComputeType<T>>
Exponentials<Work> exponentials_of(const LinePacks<T, kWidth>& packs, const void* input) {
  using Found = Exponentials<Work>;
  // It is finite, so that it can be taken from minus infinity.
  Found found{std::numeric_limits<Work>::lowest(), 0};
  packs.for_each([&](int64_t i) {
    const auto x = packs.load(input, i);
    Work largest = found.largest;
    for (int k = 0; k < kWidth; ++k) {
      largest = x[k] > largest ? x[k] : largest;
    }
    found = {largest, found.sum * std::exp(found.largest - largest)};
    for (int k = 0; k < kWidth; ++k) {
      found.sum += std::exp(x[k] - largest);
    }
  });
  return RowTeam::fold(found, [](Found a, Found b) { return Found::join(a, b); });
}

template <class T, int kWidth>
__global__ void __launch_bounds__(kMostRowThreads) softmax(const SoftmaxArguments p) {
  for_each_line<RowTeam>(p.sizes.lines, [&](int64_t line, bool live) {
    const LinePacks<T, kWidth> packs(p.sizes, line, live);
    const auto found = exponentials_of(packs, p.input);
    const auto term = p.logarithm ? std::log(found.sum) : 1 / found.sum;
    packs.for_each([&](int64_t i) {
      const auto x = packs.load(p.input, i);
      packs.store(p.out, i, [&](int k) {
        return p.logarithm ? x[k] - found.largest - term : std::exp(x[k] - found.largest) * term;
      });
    });
  });
}

template <class T, int kWidth>
__global__ void __launch_bounds__(kMostRowThreads) softmax_backward(const SoftmaxArguments p) {
  for_each_line<RowTeam>(p.sizes.lines, [&](int64_t line, bool live) {
    const LinePacks<T, kWidth> packs(p.sizes, line, live);
    element::ComputeType<T> sum = 0;
    packs.for_each([&](int64_t i) {
      const auto g = packs.load(p.grad, i);
      const auto y = p.logarithm ? g : packs.load(p.input, i);
      for (int k = 0; k < kWidth; ++k) {
        sum += p.logarithm ? g[k] : g[k] * y[k];
      }
    });
    sum = team_sum(sum);
    packs.for_each([&](int64_t i) {
      const auto g = packs.load(p.grad, i);
      const auto y = packs.load(p.input, i);
      packs.store(p.out, i, [&](int k) {
        return p.logarithm ? g[k] - std::exp(y[k]) * sum : (g[k] - sum) * y[k];
      });
    });
  });
}

template <class T, int kWidth>
__global__ void __launch_bounds__(kMostRowThreads) softmax_terms(const LogitsArguments p) {
  for_each_line<RowTeam>(p.sizes.lines, [&](int64_t row, bool live) {
    const bool counts = live && p.classes[row] >= 0;
    const auto found = exponentials_of(LinePacks<T, kWidth>(p.sizes, row, counts), p.logits);
    if (live && RowTeam::lane() == 0) {
      static_cast<T*>(p.terms)[2 * row] = counts ? found.largest : 0;
      static_cast<T*>(p.terms)[2 * row + 1] = found.sum;
    }
  });
}

template <class T, int kWidth>
__global__ void __launch_bounds__(kMostRowThreads) cross_entropy_backward(const LogitsArguments p) {
  for_each_line<RowTeam>(p.sizes.lines, [&](int64_t row, bool live) {
    const LinePacks<T, kWidth> packs(p.sizes, row, live);
    const int64_t target = p.classes[row];
    const T* const terms = static_cast<const T*>(p.terms) + 2 * row;
    const T factor = static_cast<const T*>(p.factors)[row];
    const T largest = terms[0];
    const T share = factor / terms[1];
    packs.for_each([&](int64_t i) {
      const auto x = packs.load(p.logits, i);
      packs.store(p.out, i, [&](int k) {
        return target < 0 ? 0 : std::exp(x[k] - largest) * share - (i + k == target ? factor : 0);
      });
    });
  });
}

#endif

}  // namespace hr::gpu
