/// The functors of cuda/maps/random.h. Each uses the words of the stream as the CPU does.
#pragma once

#include "tensor_engine/elements/philox.h"
#include "tensor_engine/elements/samplers.h"
#include "tensor_engine/elements/scalars.h"

namespace hr::gpu {

template <class T>
struct UniformDraws {
  static constexpr int kGroup = 16 / sizeof(T);

  std::array<T, kGroup> operator()(std::int64_t group) const {
    const element::Block block = element::philox_block(key, group);
    std::array<T, kGroup> numbers;
    for (int k = 0; k < kGroup; ++k) {
      const T whole = sizeof(T) == 4 ? static_cast<T>(block[k] >> (32 - digits))
                                     : static_cast<T>(element::word_of(block, k) >> (64 - digits));
      const T number = low + element::unfused_product(high - low, whole * unit);
      numbers[k] = number == high ? low : number;
    }
    return numbers;
  }

  std::uint64_t key;
  T low;
  T high;
  T unit;
  int digits;
};

struct OpenUnitDraws {
  static constexpr int kGroup = 2;

  std::array<double, 2> operator()(std::int64_t group) const {
    const element::Block block = element::philox_block(key, group);
    return {element::open_unit(element::word_of(block, 0)),
            element::open_unit(element::word_of(block, 1))};
  }

  std::uint64_t key;
};

/// One lane of cpu::normal_pairs, rounding for rounding.
struct NormalFloats {
  static constexpr int kGroup = 4;

  template <class... Rest>
  static float polynomial([[maybe_unused]] float x, float first, Rest... rest) {
    if constexpr (sizeof...(rest) == 0) {
      return first;
    } else {
      return first + element::unfused_product(x, polynomial(x, rest...));
    }
  }

  static float radius_of(std::uint32_t bits) {
    constexpr std::int32_t kRootOfHalf = 0x3f3504f3;
    const float u = (static_cast<float>(bits & 0x7fffffffU) + 0.5F) * 0x1p-31F;
    const std::int32_t shifted = std::bit_cast<std::int32_t>(u) - kRootOfHalf;
    const auto e = static_cast<float>(shifted >> 23);
    const auto m = std::bit_cast<float>((shifted & 0x7fffff) + kRootOfHalf);
    const float s = (m - 1) / (m + 1);
    const float series = polynomial(s * s, -4.0F, -4.0F / 3, -4.0F / 5, -4.0F / 7, -4.0F / 9);
    return std::sqrt(element::unfused_product(s, series) +
                     element::unfused_product(e, -2 * std::numbers::ln2_v<float>));
  }

  std::array<float, 4> operator()(std::int64_t group) const {
    const element::Block block = element::philox_block(key, group);
    std::array<float, 4> numbers;
    for (int k = 0; k < 4; k += 2) {
      const float radius = radius_of(block[k]);
      const float x = static_cast<float>(static_cast<std::int32_t>(block[k + 1])) *
                      (std::numbers::pi_v<float> * 0x1p-32F);
      const float sine = x * polynomial(x * x, 1.0F, -1.0F / 6, 1.0F / 120, -1.0F / 5040,
                                        1.0F / 362880, -1.0F / 39916800);
      const float cosine = polynomial(x * x, 1.0F, -0.5F, 1.0F / 24, -1.0F / 720, 1.0F / 40320,
                                      -1.0F / 3628800, 1.0F / 479001600.0F);
      const float side = block[k] >> 31 != 0 ? -radius : radius;
      numbers[k] = mean + element::unfused_product(deviation, side * cosine);
      numbers[k + 1] = mean + element::unfused_product(deviation, radius * sine);
    }
    return numbers;
  }

  std::uint64_t key;
  float mean;
  float deviation;
};

struct NormalDoubles {
  static constexpr int kGroup = 2;

  std::array<double, 2> operator()(std::int64_t group) const {
    const std::array<double, 2> units = OpenUnitDraws{key}(group);
    return element::normal_pair(units[0], units[1], mean, deviation);
  }

  std::uint64_t key;
  double mean;
  double deviation;
};

/// Element i is `low` plus a number below `bound + i * growth`. A bound of 0 stands for 2^64.
struct IntegerDraws {
  static constexpr int kGroup = 2;

  std::array<std::uint64_t, 2> operator()(std::int64_t group) const {
    const element::Block block = element::philox_block(key, group);
    std::array<std::uint64_t, 2> numbers;
    for (int k = 0; k < 2; ++k) {
      const auto i = static_cast<std::uint64_t>(2 * group + k);
      const std::uint64_t word = element::word_of(block, k);
      const auto own = [&] { return element::Stream(key, i); };
      numbers[k] = low + (bound == 0 ? word : element::below(bound + i * growth, word, own));
    }
    return numbers;
  }

  std::uint64_t key;
  std::uint64_t low;
  std::uint64_t bound;
  std::uint64_t growth;
};

struct BernoulliDraws {
  static constexpr int kGroup = 4;

  std::array<bool, 4> operator()(std::int64_t group) const {
    const element::Block w = element::philox_block(key, group);
    return {w[0] < threshold, w[1] < threshold, w[2] < threshold, w[3] < threshold};
  }

  std::uint64_t key;
  std::uint64_t threshold;
};

/// Takes one number through all the swaps that move it, which are a few at most as a rule.
struct FollowSwaps {
  void operator()(std::int64_t entry) const {
    // Its own step puts it at its partner's place. The next step with that partner takes it away.
    std::int64_t place = partners[entry];
    for (std::int64_t next = entry + 1; next < count && partners[next] == place;) {
      place = steps[next];
      for (std::int64_t end = count; next < end;) {
        const std::int64_t middle = next + (end - next) / 2;
        if (partners[middle] < place) {
          next = middle + 1;
        } else {
          end = middle;
        }
      }
    }
    numbers[place] = steps[entry];
  }

  std::int64_t* numbers;
  const std::int64_t* partners;
  const std::int64_t* steps;
  std::int64_t count;
};

struct PoissonDraws {
  double operator()(std::int64_t i) const {
    element::Stream stream(key, i);
    return element::poisson(rates[i], stream);
  }

  std::uint64_t key;
  const double* rates;
};

struct LogGammaDraws {
  double operator()(std::int64_t i) const {
    element::Stream stream(key, i);
    return element::log_gamma_draw(concentrations[i], stream);
  }

  std::uint64_t key;
  const double* concentrations;
};

struct MultinomialRows {
  void operator()(std::int64_t row) const {
    element::Stream stream(key, row);
    element::spread_trials(counts + row * size, totals + row * size % total_count, size, trials,
                           stream);
  }

  std::uint64_t key;
  double* counts;
  const double* totals;
  std::int64_t size;
  std::int64_t total_count;
  std::int64_t trials;
};

}  // namespace hr::gpu
