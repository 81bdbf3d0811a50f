/// Draws of single numbers. `Rng` is that of base/philox.h, or the Stream of philox.h here.
#pragma once

#include "tensor_engine/elements/types.h"

namespace hr::element {

inline double open_unit(std::uint64_t word) {
  return (static_cast<double>(static_cast<std::int64_t>(word >> 12)) + 0.5) * 0x1p-52;
}

/// Box and Muller's method, for two numbers from `open_unit`.
inline std::array<double, 2> normal_pair(double u, double v, double mean, double deviation) {
  const double radius = deviation * std::sqrt(-2 * std::log(u));
  const double angle = 2 * std::numbers::pi * v;
  return {mean + radius * std::cos(angle), mean + radius * std::sin(angle)};
}

/// Lemire's method. The rare word that would bias it is replaced from the stream that `own` gives.
template <class Own>
std::uint64_t below(std::uint64_t bound, std::uint64_t word, const Own& own) {
  const auto is_biased = [&] { return word * bound < bound && word * bound < (0 - bound) % bound; };
  if (is_biased()) [[unlikely]] {
    auto rng = own();
    do {
      word = rng.bits();
    } while (is_biased());
  }
  return high_product(word, bound);
}

/// The logarithm of the probability of `count`, by Stirling's series where that is exact enough.
/// It is arranged so that nothing large cancels.
inline double log_poisson(double count, double rate) {
  if (count < 16) {
    return count * std::log(rate) - rate - std::log(std::tgamma(count + 1));
  }
  const double rest =
      (1.0 / 12 - (1.0 / 360 - 1 / (1260 * count * count)) / (count * count)) / count;
  return count * std::log1p((rate - count) / count) + (count - rate) -
         std::log(2 * std::numbers::pi * count) / 2 - rest;
}

template <class Rng>
double poisson(double rate, Rng& rng) {
  if (rate < 10) {
    const double limit = std::exp(-rate);
    double count = 0;
    double product = rng.uniform();
    while (product > limit) {
      product *= rng.uniform();
      ++count;
    }
    return count;
  }
  // Transformed rejection with a squeeze (Hörmann, 1993).
  const double b = 0.931 + 2.53 * std::sqrt(rate);
  const double a = -0.059 + 0.02483 * b;
  while (std::isfinite(rate)) {
    const double u = open_unit(rng.bits()) - 0.5;
    const double v = open_unit(rng.bits());
    const double margin = 0.5 - std::abs(u);
    const double count = std::floor((2 * a / margin + b) * u + rate + 0.43);
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) {
      return count;
    }
    const double hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
    if (count >= 0 && std::log(v * hat) <= log_poisson(count, rate)) {
      return count;
    }
  }
  return rate;
}

/// On (0, 1], so that it has a logarithm.
template <class Rng>
double positive_unit(Rng& rng) {
  return 1 - rng.uniform();
}

template <class Rng>
double normal(Rng& rng) {
  const double radius = std::sqrt(-2 * std::log(positive_unit(rng)));
  return radius * std::cos(2 * std::numbers::pi * rng.uniform());
}

/// Marsaglia and Tsang's method (2000), for a finite concentration of 1 or more.
template <class Rng>
double gamma_from_one(double concentration, Rng& rng) {
  const double centre = concentration - 1.0 / 3;
  const double spread = 1 / (3 * std::sqrt(centre));
  while (true) {
    const double z = normal(rng);
    const double w = spread * z;
    if (w <= -1) {
      continue;
    }
    const double u = positive_unit(rng);
    // The terms of the exact test cancel to the fourth order, which a small `w` would not survive.
    const auto log_chance = [&] {
      return 3 * centre *
             (std::abs(w) < 1e-3 ? w * w * w * w * (w / 5 - 0.25)
                                 : std::log1p(w) - w + w * w / 2 - w * w * w / 3);
    };
    if (u < 1 - 0.0331 * z * z * z * z || std::log(u) < log_chance()) {
      return centre * (1 + w) * (1 + w) * (1 + w);
    }
  }
}

template <class Rng>
double log_gamma_draw(double concentration, Rng& rng) {
  if (concentration < 0 || !std::isfinite(concentration)) {
    return std::log(concentration);
  }
  if (concentration >= 1) {
    return std::log(gamma_from_one(concentration, rng));
  }
  const double shrunk = std::log(positive_unit(rng)) / std::abs(concentration);
  return std::max(std::numeric_limits<double>::lowest(),
                  shrunk + std::log(gamma_from_one(concentration + 1, rng)));
}

/// How many of `trials` uniform numbers lie below `p`. Their median is a beta number, and settles
/// half of them at once.
template <class Rng>
std::int64_t binomial(std::int64_t trials, double p, Rng& rng) {
  std::int64_t count = 0;
  while (trials > 16 && p > 0 && p < 1) {
    const std::int64_t rank = (trials + 1) / 2;
    const double below = gamma_from_one(static_cast<double>(rank), rng);
    const double above = gamma_from_one(static_cast<double>(trials + 1 - rank), rng);
    const double median = below / (below + above);
    if (median < p) {
      count += rank;
      trials -= rank;
      p = (p - median) / (1 - median);
    } else {
      trials = rank - 1;
      p /= median;
    }
  }
  if (trials > 16) {
    return p >= 1 ? count + trials : count;
  }
  for (std::int64_t i = 0; i < trials; ++i) {
    count += rng.uniform() < p ? 1 : 0;
  }
  return count;
}

/// Spreads `trials` over `counts`, which holds zeros, by the running sums of weights in `totals`.
/// It halves the categories, so that those which get no trial cost nothing.
template <class Rng>
void spread_trials(double* counts, const double* totals, std::int64_t size, std::int64_t trials,
                   Rng& rng) {
  struct Part {
    std::int64_t first;
    std::int64_t size;
    std::int64_t trials;
  };
  std::array<Part, 64> waiting;
  waiting[0] = {0, size, trials};
  for (int count = 1; count > 0;) {
    Part part = waiting[--count];
    const double base = part.first == 0 ? 0 : totals[part.first - 1];
    while (part.trials > 0 && part.size > 1) {
      const std::int64_t half = part.size / 2;
      const double share =
          (totals[part.first + half - 1] - base) / (totals[part.first + part.size - 1] - base);
      const std::int64_t lower = binomial(part.trials, share, rng);
      waiting[count++] = {part.first + half, part.size - half, part.trials - lower};
      part = {part.first, half, lower};
    }
    counts[part.first] = static_cast<double>(part.trials);
  }
}

}  // namespace hr::element
