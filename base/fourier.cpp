#include "base/fourier.h"

#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <memory>
#include <numbers>

#include "base/fourier_lanes.h"

namespace hr {
namespace {

using Int = std::int64_t;
using Factor = std::complex<double>;

template <int kWidth>
using Points = lanes::Complex<lanes::Real<kWidth>>;

/// For each thread and width.
constexpr std::size_t kKeptPlans = 16;
constexpr std::size_t kKeptBytes = std::size_t{64} << 20;

/// `exp(-pi i step / steps)`.
Factor half_turn(std::size_t step, std::size_t steps) {
  return std::polar(1.0, -std::numbers::pi * (static_cast<double>(step) / steps));
}

/// KissFFT spends p products on each element for a prime factor p above 5. Past this sum of such
/// factors, two longer transforms are cheaper.
bool has_small_factors(std::size_t size) {
  constexpr std::size_t kMostProducts = 32;
  std::size_t products = 0;
  for (std::size_t factor = 2; factor <= kMostProducts; ++factor) {
    for (; size % factor == 0; size /= factor) {
      products += factor > 5 ? factor : 0;
    }
  }
  return size == 1 && products <= kMostProducts;
}

/// The first number from `least` on with no prime factor above 5.
std::size_t next_smooth(std::size_t least) {
  std::size_t best = 2 * least;
  for (std::size_t fives = 1; fives < best; fives *= 5) {
    for (std::size_t odd = fives; odd < best; odd *= 3) {
      std::size_t size = odd;
      while (size < least) {
        size *= 2;
      }
      best = std::min(best, size);
    }
  }
  return best;
}

/// A complex transform of `size`. One with large factors is Bluestein's: a convolution with a
/// chirp, made by transforms of the `padded` size.
template <int kWidth>
struct Plan {
  using Point = Points<kWidth>;

  Plan(std::size_t count, bool halved)
      : size(count),
        padded(has_small_factors(size) ? size : next_smooth(2 * size - 1)),
        butterflies(padded, false) {
    for (std::size_t k = 0; halved && k <= size / 2; ++k) {
      twiddles.push_back(half_turn(k, size));
    }
    if (padded == size) {
      return;
    }
    std::vector<Point> taps(padded);
    // The square of k is kept below a whole turn in integers, where that is exact.
    for (std::size_t k = 0, square = 0; k < size; square = (square + 2 * k++ + 1) % (2 * size)) {
      chirp.push_back(half_turn(square, size));
      taps[k] = Point(std::conj(chirp[k]) / static_cast<double>(padded));
      taps[(padded - k) % padded] = taps[k];
    }
    std::vector<Point> spectrum(padded);
    butterflies.transform(taps.data(), spectrum.data());
    filter.reserve(padded);
    for (const Point& z : spectrum) {
      filter.emplace_back(z.re[0], z.im[0]);
    }
  }

  std::size_t bytes() const {
    return (padded * kWidth + twiddles.size() + chirp.size() + filter.size()) * sizeof(Factor);
  }

  /// Both have room for `padded` points. It spoils `signal`.
  void forward(Point* signal, Point* spectrum) const {
    if (!chirp.empty()) {
      for (std::size_t k = 0; k < padded; ++k) {
        signal[k] = k < size ? signal[k] * Point(chirp[k]) : Point(0, 0);
      }
      butterflies.transform(signal, spectrum);
      for (std::size_t k = 0; k < padded; ++k) {
        signal[k] = (spectrum[k] * Point(filter[k])).conj();
      }
    }
    butterflies.transform(signal, spectrum);
    for (std::size_t k = 0; k < chirp.size(); ++k) {
      spectrum[k] = spectrum[k].conj() * Point(chirp[k]);
    }
  }

  /// The step between the spectrum of a real line and that of its samples taken in pairs, which is
  /// the same in both directions. It leaves the ends alone.
  void mix_halves(Point* points, double scale) const {
    for (std::size_t k = 1; k <= size / 2; ++k) {
      const Point mirror = points[size - k].conj();
      const Point even = (points[k] + mirror) * scale;
      const Point turned = (points[k] - mirror) * Point(twiddles[k] * scale);
      const Point odd(turned.im, -turned.re);
      points[k] = even + odd;
      points[size - k] = (even - odd).conj();
    }
  }

  std::size_t size;
  std::size_t padded;
  lanes::kiss::kissfft<lanes::Real<kWidth>> butterflies;
  std::vector<Factor> twiddles;
  std::vector<Factor> chirp;
  std::vector<Factor> filter;
};

template <int kWidth>
[[gnu::noinline]] std::shared_ptr<const Plan<kWidth>> plan_for(std::size_t size, bool halved) {
  // The latest first.
  thread_local std::vector<std::shared_ptr<const Plan<kWidth>>> kept;
  const auto found = std::ranges::find_if(kept, [&](const auto& plan) {
    return plan->size == size && (!halved || !plan->twiddles.empty());
  });
  if (found != kept.end()) {
    std::rotate(kept.begin(), found, found + 1);
    return kept.front();
  }
  auto plan = std::make_shared<const Plan<kWidth>>(size, halved);
  if (plan->bytes() <= kKeptBytes) {
    kept.insert(kept.begin(), plan);
    std::size_t count = 0;
    std::size_t bytes = 0;
    while (count < std::min(kept.size(), kKeptPlans) &&
           bytes + kept[count]->bytes() <= kKeptBytes) {
      bytes += kept[count++]->bytes();
    }
    kept.resize(count);
  }
  return plan;
}

/// One line for each lane. A lane that is left over repeats the last line.
template <int kWidth, class T>
class Group {
 public:
  using Point = Points<kWidth>;
  using Real = lanes::Real<kWidth>;

  explicit Group(std::span<const FourierLine<T>> lines) {
    for (std::size_t lane = 0; lane < kWidth; ++lane) {
      lines_[lane] = lines[std::min(lane, lines.size() - 1)];
    }
  }

  HR_LANEWISE Real read(Int place) const { return read(place, std::make_index_sequence<kWidth>()); }

  HR_LANEWISE void write(Int place, const Real& numbers) const {
    for (int lane = 0; lane < kWidth; ++lane) {
      lines_[lane].target[place] = static_cast<T>(numbers[lane]);
    }
  }

  /// An imaginary part lies `gap` after its real part, and has a factor of its own.
  void read(Point* points, Int count, Int step, Int gap, double sign) const {
    for (Int k = 0; k < count; ++k) {
      points[k] = {read(k * step), read(k * step + gap) * sign};
    }
  }

  void write(const Point* points, Int count, Int step, Int gap, double scale, double sign) const {
    for (Int k = 0; k < count; ++k) {
      const Point z(points[k].re * scale, points[k].im * (scale * sign));
      write(k * step, z.re);
      write(k * step + gap, z.im);
    }
  }

 private:
  template <std::size_t... kLane>
  HR_LANEWISE Real read(Int place, std::index_sequence<kLane...> /*lanes*/) const {
    return Real::of(typename Real::Vector{lines_[kLane].source[place]...});
  }

  std::array<FourierLine<T>, kWidth> lines_;
};

/// A real line of even length is a complex one of half that: its even samples are the real parts.
/// A transform in the other direction is that of the conjugates, conjugated.
template <int kWidth, class T>
void transform(const FourierOptions& options, std::span<const FourierLine<T>> lines) {
  const auto [length, kind, inverse, scale, in_step, out_step] = options;
  const bool halved = kind != FourierKind::complex && length % 2 == 0;
  const Int size = halved ? length / 2 : length;
  const double sign = inverse ? -1 : 1;
  const auto plan = plan_for<kWidth>(static_cast<std::size_t>(size), halved);
  const auto room = std::make_unique_for_overwrite<Points<kWidth>[]>(2 * (plan->padded + 1));
  Points<kWidth>* before = room.get();
  Points<kWidth>* after = before + plan->padded + 1;
  for (std::size_t first = 0; first < lines.size(); first += kWidth) {
    const Group<kWidth, T> group(lines.subspan(first));
    if (kind != FourierKind::from_real) {
      group.read(before, kind == FourierKind::complex ? size : length / 2 + 1, in_step, 1, sign);
    } else if (halved) {
      group.read(before, size, 2 * in_step, in_step, 1);
    } else {
      for (Int k = 0; k < size; ++k) {
        before[k] = {group.read(k * in_step), 0};
      }
    }
    if (kind == FourierKind::to_real && halved) {
      before[0] = {before[0].re + before[size].re, before[size].re - before[0].re};
      plan->mix_halves(before, 1);
    } else if (kind == FourierKind::to_real) {
      before[0].im = 0;
      for (Int k = 1; k <= size / 2; ++k) {
        before[size - k] = before[k].conj();
      }
    }

    plan->forward(before, after);

    if (kind == FourierKind::from_real && halved) {
      after[size] = {after[0].re - after[0].im, 0};
      after[0] = {after[0].re + after[0].im, 0};
      plan->mix_halves(after, 0.5);
    } else if (kind == FourierKind::from_real) {
      after[0].im = 0;
    }
    if (kind != FourierKind::to_real) {
      group.write(after, kind == FourierKind::complex ? size : length / 2 + 1, out_step, 1, scale,
                  sign);
    } else if (halved) {
      group.write(after, size, 2 * out_step, out_step, scale, -1);
    } else {
      for (Int k = 0; k < size; ++k) {
        group.write(k * out_step, after[k].re * scale);
      }
    }
  }
}

#ifdef HR_WIDE_LANES
template <class T>
[[gnu::flatten, gnu::target("avx2")]] void with_avx2(const FourierOptions& options,
                                                     std::span<const FourierLine<T>> lines) {
  transform<4>(options, lines);
}

template <class T>
[[gnu::flatten, gnu::target("avx512f")]] void with_avx512(const FourierOptions& options,
                                                          std::span<const FourierLine<T>> lines) {
  transform<8>(options, lines);
}
#endif

template <class T>
void at_best_width(const FourierOptions& options, std::span<const FourierLine<T>> lines) {
  if (lines.size() == 1 || fourier_group(options.length) == 1) {
    transform<1>(options, lines);
    return;
  }
#ifdef HR_WIDE_LANES
  static const std::int64_t targets = hwy::SupportedTargets();
  if ((targets & HWY_AVX3) != 0 && lines.size() > 4) {
    with_avx512(options, lines);
    return;
  }
  if ((targets & HWY_AVX2) != 0) {
    with_avx2(options, lines);
    return;
  }
#endif
  transform<2>(options, lines);
}

}  // namespace

void fourier_transform(const FourierOptions& options, std::span<const FourierLine<float>> lines) {
  at_best_width(options, lines);
}

void fourier_transform(const FourierOptions& options, std::span<const FourierLine<double>> lines) {
  at_best_width(options, lines);
}

}  // namespace hr
