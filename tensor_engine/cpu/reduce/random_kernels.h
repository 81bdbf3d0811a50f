/// The inner loops of random.h. Their results are the same for every level of vector instructions.
#pragma once

#include <cstdint>

#include "base/philox.h"

namespace hr::cpu {

/// The kernels work on whole groups of this many words.
inline constexpr std::int64_t kWordGroup = 16;

/// The words from number `first` on of the stream that an Rng reads from `key`. `first` is even.
void philox_words(std::uint64_t* words, Key key, std::int64_t first, std::int64_t count);

/// Two standard normal numbers from each word, by the method of Box and Muller.
void normal_pairs(float* numbers, const std::uint64_t* words, std::int64_t count);

}  // namespace hr::cpu
