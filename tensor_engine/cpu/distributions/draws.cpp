#include "tensor_engine/cpu/distributions/draws.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "tensor_engine/cpu/reduce/lines.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// On (0, 1], so that it has a logarithm.
double positive_unit(Rng& rng) {
  return 1 - rng.uniform();
}

double normal(Rng& rng) {
  const double radius = std::sqrt(-2 * std::log(positive_unit(rng)));
  return radius * std::cos(2 * std::numbers::pi * rng.uniform());
}

/// Marsaglia and Tsang's method (2000), for a finite concentration of 1 or more.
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
Int binomial(Int trials, double p, Rng& rng) {
  Int count = 0;
  while (trials > 16 && p > 0 && p < 1) {
    const Int rank = (trials + 1) / 2;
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
  for (Int i = 0; i < trials; ++i) {
    count += rng.uniform() < p ? 1 : 0;
  }
  return count;
}

/// Halves the categories, so that those which get no trial cost nothing. `base` is the total
/// before the first.
void spread_trials(double* counts, const double* totals, Int size, double base, Int trials,
                   Rng& rng) {
  while (trials > 0 && size > 1) {
    const Int half = size / 2;
    const double middle = totals[half - 1];
    const Int first = binomial(trials, (middle - base) / (totals[size - 1] - base), rng);
    spread_trials(counts, totals, half, base, first, rng);
    counts += half;
    totals += half;
    size -= half;
    base = middle;
    trials -= first;
  }
  counts[0] = static_cast<double>(trials);
}

}  // namespace

void replace_by_log_gamma(const Tensor& concentrations, Key key) {
  auto* numbers = concentrations.data<double>();
  parallel_for(concentrations.numel(), grain_for(64), [&](Int begin, Int end) {
    for (Int i = begin; i < end; ++i) {
      Rng rng(key.fold(static_cast<std::uint64_t>(i)));
      numbers[i] = log_gamma_draw(numbers[i], rng);
    }
  });
}

void fill_multinomial(const Tensor& counts, const Tensor& totals, Int trials, Key key) {
  if (counts.numel() == 0) {
    return;
  }
  const Int size = counts.size(-1);
  parallel_for(counts.numel() / size, grain_for(512), [&](Int begin, Int end) {
    for (Int row = begin; row < end; ++row) {
      Rng rng(key.fold(static_cast<std::uint64_t>(row)));
      spread_trials(counts.data<double>() + row * size,
                    totals.data<double>() + row * size % totals.numel(), size, 0, trials, rng);
    }
  });
}

}  // namespace hr::cpu
