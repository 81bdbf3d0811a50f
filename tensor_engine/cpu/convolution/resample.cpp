#include "tensor_engine/cpu/convolution/resample.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>
#include <vector>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// A sparse matrix, row by row: each result is a weighted sum of a few sources.
template <class T>
struct Taps {
  struct Tap {
    Int source;
    T weight;
  };

  std::span<const Tap> row(Int i) const {
    return {taps.data() + starts[i], taps.data() + starts[i + 1]};
  }
  Int rows() const { return std::ssize(starts) - 1; }

  Taps transposed(Int columns) const {
    Taps result{std::vector<Tap>(taps.size()), std::vector<Int>(columns + 1)};
    for (const Tap& tap : taps) {
      ++result.starts[tap.source + 1];
    }
    std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
    std::vector<Int> next = result.starts;
    for (Int i = 0; i < rows(); ++i) {
      for (const Tap& tap : row(i)) {
        result.taps[next[tap.source]++] = {i, tap.weight};
      }
    }
    return result;
  }

  std::vector<Tap> taps;
  std::vector<Int> starts{0};
};

/// Keys's cubic, whose slope at 1 is `a`.
template <class T>
T cubic(T x, T a) {
  return x < 1   ? ((a + 2) * x - (a + 3)) * x * x + 1
         : x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a
                 : 0;
}

template <class T>
T smooth_weight(Filter filter, T x) {
  if (filter == Filter::smooth_linear) {
    return std::max<T>(1 - x, 0);
  }
  if (filter == Filter::smooth_cubic) {
    return cubic<T>(x, -0.5);
  }
  const T angle = std::numbers::pi_v<T> * x;
  return x == 0 ? 1 : x < 3 ? 3 * std::sin(angle) * std::sin(angle / 3) / (angle * angle) : 0;
}

/// The whole number below `place`, kept from `low` to `high`.
Int floor_within(double place, Int low, Int high) {
  const double kept = std::clamp(place, static_cast<double>(low), static_cast<double>(high));
  return std::min(static_cast<Int>(std::floor(kept)), high);
}

/// Places are computed in T, and those of the nearest element in float32, as PyTorch's are.
template <class T>
class TapMaker {
 public:
  TapMaker(Int from, Int to, const Resampling& resampling)
      : from_(from), to_(to), resampling_(resampling) {}

  Taps<T> make() && {
    for (Int i = 0; i < to_; ++i) {
      switch (resampling_.filter) {
        case Filter::nearest:
        case Filter::nearest_exact:
          add(nearest(i), 1);
          break;
        case Filter::area:
          add_area(i);
          break;
        case Filter::linear:
        case Filter::cubic:
          add_neighbours(i);
          break;
        default:
          add_smooth(i);
      }
      made_.starts.push_back(std::ssize(made_.taps));
    }
    return std::move(made_);
  }

 private:
  void add(Int source, T weight) {
    made_.taps.push_back({std::clamp<Int>(source, 0, from_ - 1), weight});
  }

  /// How far the input moves for one element of the result.
  template <class Real>
  Real step() const {
    if (resampling_.align_corners) {
      return to_ > 1 ? static_cast<Real>(from_ - 1) / static_cast<Real>(to_ - 1) : 0;
    }
    return resampling_.scale > 0 ? static_cast<Real>(1 / resampling_.scale)
                                 : static_cast<Real>(from_) / static_cast<Real>(to_);
  }

  Int nearest(Int i) const {
    const bool exact = resampling_.filter == Filter::nearest_exact;
    if (!exact && (to_ == from_ || to_ == 2 * from_)) {
      return i / (to_ / from_);
    }
    const double place = (static_cast<double>(i) + (exact ? 0.5 : 0)) * step<float>();
    return floor_within(static_cast<float>(place), 0, from_ - 1);
  }

  void add_area(Int i) {
    const auto first = static_cast<Int>(__int128_t{i} * from_ / to_);
    const auto end = static_cast<Int>((__int128_t{i + 1} * from_ + to_ - 1) / to_);
    for (Int source = first; source < end; ++source) {
      add(source, 1 / static_cast<T>(end - first));
    }
  }

  void add_neighbours(Int i) {
    const bool linear = resampling_.filter == Filter::linear;
    const T half = resampling_.align_corners ? 0 : 0.5;
    T place = step<T>() * (static_cast<T>(i) + half) - half;
    place = linear ? std::max<T>(place, 0) : place;
    const Int left = floor_within(place, -1, from_ - 1);
    const T past = std::clamp<T>(place - static_cast<T>(left), 0, 1);
    if (linear) {
      add(left, 1 - past);
      add(left + 1, past);
      return;
    }
    for (Int k = -1; k <= 2; ++k) {
      add(left + k, cubic<T>(std::abs(past - static_cast<T>(k)), -0.75));
    }
  }

  void add_smooth(Int i) {
    const Filter filter = resampling_.filter;
    const T width = std::max<T>(step<T>(), 1);
    const T radius = width * (filter == Filter::smooth_linear  ? 1
                              : filter == Filter::smooth_cubic ? 2
                                                               : 3);
    const T centre = step<T>() * (static_cast<T>(i) + T{0.5});
    const Int end = floor_within(centre + radius + 0.5, 0, from_);
    T total = 0;
    for (Int source = floor_within(centre - radius + 0.5, 0, from_); source < end; ++source) {
      add(source,
          smooth_weight<T>(filter, std::abs(static_cast<T>(source) - centre + T{0.5}) / width));
      total += made_.taps.back().weight;
    }
    for (auto& tap : std::span(made_.taps).subspan(made_.starts.back())) {
      tap.weight /= total == 0 ? 1 : total;
    }
  }

  Int from_;
  Int to_;
  Resampling resampling_;
  Taps<T> made_;
};

template <class T>
Taps<T> taps_for(Int from, Int to, const Resampling& resampling) {
  return resampling.transposed ? TapMaker<T>(to, from, resampling).make().transposed(to)
                               : TapMaker<T>(from, to, resampling).make();
}

/// Makes the rows from `begin` to `end` of one block. A row is `inner` adjacent elements.
template <class T>
void mix_rows(T* result, const T* input, const Taps<T>* taps, Int begin, Int end, Int inner) {
  for (Int i = begin; i < end; ++i) {
    T* const sums = result + i * inner;
    const auto row = taps->row(i);
    if (row.empty()) {
      std::fill_n(sums, inner, T{0});
    } else if (inner < 4) {
      for (Int j = 0; j < inner; ++j) {
        T sum = row[0].weight * input[row[0].source * inner + j];
        for (const auto& tap : row.subspan(1)) {
          sum += tap.weight * input[tap.source * inner + j];
        }
        sums[j] = sum;
      }
    } else {
      for (const auto& tap : row) {
        const T* const terms = input + tap.source * inner;
        const T weight = tap.weight;
        const bool first = &tap == row.data();
        HR_INDEPENDENT
        for (Int j = 0; j < inner; ++j) {
          sums[j] = first ? weight * terms[j] : sums[j] + weight * terms[j];
        }
      }
    }
  }
}

}  // namespace

ResamplingTaps resampling_taps(Int from, Int to, const Resampling& resampling, DType dtype) {
  return switch_dtype<kFloats>("interpolate", dtype, [&]<class T>(T) {
    const Taps<T> made = taps_for<T>(from, to, resampling);
    const Int count = std::ssize(made.taps);
    ResamplingTaps taps{allocate({to + 1 + count}, DType::int64, Device::cpu()),
                        allocate({count}, dtype, Device::cpu())};
    Int* const sources = std::ranges::copy(made.starts, taps.places.data<Int>()).out;
    std::ranges::transform(made.taps, sources, &Taps<T>::Tap::source);
    std::ranges::transform(made.taps, taps.weights.data<T>(), &Taps<T>::Tap::weight);
    return taps;
  });
}

void resample(const Tensor& result, const Tensor& input, Int dim, const Resampling& resampling) {
  const Int from = input.size(dim);
  const Int to = result.size(dim);
  const Int inner = to > 1 ? result.stride(dim) : from > 1 ? input.stride(dim) : 1;
  switch_dtype<kFloats>("interpolate", input.dtype(), [&]<class T>(T) {
    const Taps<T> taps = taps_for<T>(from, to, resampling);
    const auto mix = at_best_level<mix_rows<T>>();
    T* const target = result.data<T>();
    const T* const source = input.data<T>();
    const Int cost = inner * pieces_of(std::ssize(taps.taps), to);
    parallel_for(result.numel() / inner, grain_for(cost), [&](Int begin, Int end) {
      for (Int block = begin / to; block * to < end; ++block) {
        mix(target + block * to * inner, source + block * from * inner, &taps,
            std::max<Int>(begin - block * to, 0), std::min(end - block * to, to), inner);
      }
    });
  });
}

}  // namespace hr::cpu
