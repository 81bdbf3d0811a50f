#include "tensor_engine/cpu/reduce/random.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/reduce/random_kernels.h"
#include "tensor_engine/cpu/simd.h"
#include "tensor_engine/elements/samplers.h"
#include "tensor_engine/elements/types.h"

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

Word below(Word bound, Word word, Key key, Int index) {
  return element::below(bound, word, [&] { return Rng(key.fold(static_cast<Word>(index))); });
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
    std::transform(words, words + count, target.data<double>() + first, element::open_unit);
  });
}

void fill_normal(const Tensor& target, Key key, double mean, double deviation) {
  if (target.dtype() == DType::float32) {
    for_each_block(key, target.numel(), 2, [&](const Word* words, Int first, Int count) {
      std::array<float, 2 * kBlock> standard;
      normal_pairs(standard.data(), words, whole_groups(pieces_of(count, 2)));
      std::transform(standard.begin(), standard.begin() + count, target.data<float>() + first,
                     [shift = element::cast<float>(mean), scale = element::cast<float>(deviation)](
                         float z) { return shift + scale * z; });
    });
    return;
  }
  for_each_block(key, target.numel(), 1, [&](const Word* words, Int first, Int count) {
    double* numbers = target.data<double>() + first;
    for (Int i = 0; i < count; i += 2) {
      const std::array pair = element::normal_pair(
          element::open_unit(words[i]), element::open_unit(words[i + 1]), mean, deviation);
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
      numbers[i] = element::poisson(numbers[i], rng);
    }
  });
}

}  // namespace hr::cpu
