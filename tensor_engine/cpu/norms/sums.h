/// What the normalising kernels share: sums of a fixed order, and the statistics made of them.
///
/// Note [Moments in one pass]
/// Sums are of the differences from one of the elements, in double. No element is more than
/// `sqrt(count)` deviations from the mean, so the variance does not cancel, however large the mean.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// Each reduction has this many running values, at every level of Note [SIMD levels].
inline constexpr int kSumLanes = 16;

struct SumPair {
  double first = 0;
  double second = 0;

  SumPair operator+(const SumPair& other) const {
    return {first + other.first, second + other.second};
  }
};

/// Adds up pairs, in a way that the compiler vectorises.
class LaneSums {
 public:
  /// Adds `term(i)` for each i below `count`.
  template <class Term>
  void add(std::int64_t count, const Term& term) {
    std::int64_t i = 0;
    for (; i + kSumLanes <= count; i += kSumLanes) {
#pragma GCC unroll 1
      for (int lane = 0; lane < kSumLanes; ++lane) {
        const SumPair value = term(i + lane);
        first_[lane] += value.first;
        second_[lane] += value.second;
      }
    }
    for (; i < count; ++i) {
      rest_ = rest_ + term(i);
    }
  }

  SumPair total() const { return rest_ + SumPair{folded(first_), folded(second_)}; }

 private:
  using Lanes = std::array<double, kSumLanes>;

  static double folded(const Lanes& lanes) {
    std::array<double, 4> few{};
    for (int i = 0; i < 4; ++i) {
      few[i] = (lanes[i] + lanes[i + 8]) + (lanes[i + 4] + lanes[i + 12]);
    }
    return (few[0] + few[2]) + (few[1] + few[3]);
  }

  Lanes first_{};
  Lanes second_{};
  SumPair rest_;
};

/// The term of Note [Moments in one pass].
inline SumPair deviation_of(double x, double origin) {
  return {x - origin, (x - origin) * (x - origin)};
}

struct Moments {
  Moments(const SumPair& deviations, double origin, double count)
      : mean(deviations.first / count), variance(deviations.second / count - mean * mean) {
    mean += origin;
    variance = variance < 0 ? 0 : variance;
  }

  double mean;
  double variance;
};

/// `output` is `(input - mean) * scale * weight + bias`. The others have a number for each set of
/// elements that is normalised together.
struct Normalized {
  Tensor output;
  Tensor mean;
  Tensor scale;
};

struct NormGradients {
  Tensor input;
  Tensor weight;
  Tensor bias;
};

}  // namespace hr::cpu
