#include "tensor_engine/cpu/reduce/random.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numbers>

#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/reduce/random_kernels.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;
using Word = std::uint64_t;

constexpr Int kBlock = 512;

Int whole_groups(Int words) {
  return pieces_of(words, kWordGroup) * kWordGroup;
}

/// Calls `use(words, first element, elements)` for blocks that cover `count` elements.
template <class Use>
void for_each_block(Key key, Int count, Int per_word, const Use& use) {
  const Int size = kBlock * per_word;
  parallel_for(pieces_of(count, size), grain_for(2 * size), [&](Int begin, Int end) {
    std::array<Word, kBlock> words;
    for (Int block = begin; block < end; ++block) {
      const Int elements = std::min(size, count - block * size);
      philox_words(words.data(), key, block * kBlock, whole_groups(pieces_of(elements, per_word)));
      use(words.data(), block * size, elements);
    }
  });
}

std::uint32_t half_word(const Word* words, Int index) {
  std::uint32_t half = 0;
  std::memcpy(&half, reinterpret_cast<const std::byte*>(words) + 4 * index, 4);
  return half;
}

double open_unit(Word word) {
  return (static_cast<double>(static_cast<Int>(word >> 12)) + 0.5) * 0x1p-52;
}

template <class T>
void uniform_block(T* numbers, const Word* words, Int count, T low, T high, int digits) {
  const T unit = std::ldexp(T{1}, -digits);
  const T span = high - low;
  HR_INDEPENDENT
  for (Int i = 0; i < count; ++i) {
    const T whole =
        sizeof(T) == 4
            ? static_cast<T>(static_cast<std::int32_t>(half_word(words, i) >> (32 - digits)))
            : static_cast<T>(static_cast<Int>(words[i] >> (64 - digits)));
    const T number = low + span * (whole * unit);
    numbers[i] = number == high ? low : number;
  }
}

void bernoulli_block(bool* flags, const Word* words, Int count, std::uint32_t threshold) {
  HR_INDEPENDENT
  for (Int i = 0; i < count; ++i) {
    flags[i] = half_word(words, i) < threshold;
  }
}

/// Lemire's method. The rare word that would bias it is replaced from the element's own stream.
Word below(Word bound, Word word, Key key, Int index) {
  const __uint128_t product = __uint128_t{word} * bound;
  const auto fraction = static_cast<Word>(product);
  if (fraction < bound && fraction < (0 - bound) % bound) [[unlikely]] {
    return Rng(key.fold(static_cast<Word>(index))).below(bound);
  }
  return static_cast<Word>(product >> 64);
}

/// The logarithm of the probability of `count`, by Stirling's series where that is exact enough.
/// It is arranged so that nothing large cancels.
double log_poisson(double count, double rate) {
  if (count < 16) {
    return count * std::log(rate) - rate - std::log(std::tgamma(count + 1));
  }
  const double rest =
      (1.0 / 12 - (1.0 / 360 - 1 / (1260 * count * count)) / (count * count)) / count;
  return count * std::log1p((rate - count) / count) + (count - rate) -
         std::log(2 * std::numbers::pi * count) / 2 - rest;
}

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

}  // namespace

void fill_uniform(const Tensor& target, Key key, double low, double high, int digits) {
  switch_dtype<kFloats>("uniform_", target.dtype(), [&]<class T>(T) {
    const auto block = at_best_level<uniform_block<T>>();
    for_each_block(key, target.numel(), 8 / sizeof(T),
                   [&](const Word* words, Int first, Int count) {
                     block(target.data<T>() + first, words, count, static_cast<T>(low),
                           static_cast<T>(high), digits);
                   });
  });
}

void fill_open_unit(const Tensor& target, Key key) {
  for_each_block(key, target.numel(), 1, [&](const Word* words, Int first, Int count) {
    std::transform(words, words + count, target.data<double>() + first, open_unit);
  });
}

void fill_normal(const Tensor& target, Key key, double mean, double deviation) {
  if (target.dtype() == DType::float32) {
    for_each_block(key, target.numel(), 2, [&](const Word* words, Int first, Int count) {
      std::array<float, 2 * kBlock> standard;
      normal_pairs(standard.data(), words, whole_groups(pieces_of(count, 2)));
      std::transform(standard.begin(), standard.begin() + count, target.data<float>() + first,
                     [shift = cast<float>(mean), scale = cast<float>(deviation)](float z) {
                       return shift + scale * z;
                     });
    });
    return;
  }
  for_each_block(key, target.numel(), 1, [&](const Word* words, Int first, Int count) {
    double* numbers = target.data<double>() + first;
    for (Int i = 0; i < count; i += 2) {
      const double radius = deviation * std::sqrt(-2 * std::log(open_unit(words[i])));
      const double angle = 2 * std::numbers::pi * open_unit(words[i + 1]);
      const std::array pair{mean + radius * std::cos(angle), mean + radius * std::sin(angle)};
      std::copy_n(pair.begin(), std::min<Int>(2, count - i), numbers + i);
    }
  });
}

void fill_integers(const Tensor& target, Key key, std::int64_t low, std::int64_t high) {
  // It wraps to 0 for the whole range.
  const Word bound = static_cast<Word>(high) - static_cast<Word>(low) + 1;
  for_each_block(key, target.numel(), 1, [&](const Word* words, Int first, Int count) {
    Int* numbers = target.data<Int>() + first;
    for (Int i = 0; i < count; ++i) {
      const Word offset = bound == 0 ? words[i] : below(bound, words[i], key, first + i);
      numbers[i] = static_cast<Int>(static_cast<Word>(low) + offset);
    }
  });
}

void fill_bernoulli(const Tensor& target, Key key, double probability) {
  const double threshold = std::round(probability * 0x1p32);
  if (threshold >= 0x1p32) {
    std::fill_n(target.data<bool>(), target.numel(), true);
    return;
  }
  const auto block = at_best_level<bernoulli_block>();
  for_each_block(key, target.numel(), 2, [&](const Word* words, Int first, Int count) {
    block(target.data<bool>() + first, words, count, static_cast<std::uint32_t>(threshold));
  });
}

void fill_permutation(const Tensor& target, Key key) {
  Int* numbers = target.data<Int>();
  std::array<Word, kBlock> words;
  for (Int first = 0; first < target.numel(); first += kBlock) {
    const Int count = std::min(kBlock, target.numel() - first);
    philox_words(words.data(), key, first, whole_groups(count));
    for (Int i = first; i < first + count; ++i) {
      numbers[i] = i;
      std::swap(numbers[i], numbers[below(static_cast<Word>(i) + 1, words[i - first], key, i)]);
    }
  }
}

void replace_by_poisson(const Tensor& rates, Key key) {
  auto* numbers = rates.data<double>();
  parallel_for(rates.numel(), grain_for(64), [&](Int begin, Int end) {
    for (Int i = begin; i < end; ++i) {
      Rng rng(key.fold(static_cast<Word>(i)));
      numbers[i] = poisson(numbers[i], rng);
    }
  });
}

}  // namespace hr::cpu
