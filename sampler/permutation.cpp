#include "sampler/permutation.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace hr {
namespace {

/// A keyed hash of `word` onto [0, bound), by SplitMix64's finaliser.
std::uint64_t hash_below(std::uint64_t word, std::uint64_t key, std::uint64_t bound) {
  word = word * 0x9E3779B97F4A7C15 + key;
  word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9;
  word = (word ^ word >> 27) * 0x94D049BB133111EB;
  return static_cast<std::uint64_t>(__uint128_t{word} * bound >> 64);
}

std::uint64_t add_modulo(std::uint64_t a, std::uint64_t b, std::uint64_t modulus) {
  return a + b >= modulus ? a + b - modulus : a + b;
}

}  // namespace

Permutation::Permutation(std::uint64_t size, Key key) : size_(size) {
  // Even sides let a round be an odd permutation; on an odd grid half the orders never occur.
  const auto even = [](std::uint64_t side) { return std::max<std::uint64_t>(side + side % 2, 2); };
  columns_ = even(static_cast<std::uint64_t>(std::sqrt(static_cast<double>(size))));
  rows_ = even(size / columns_ + 1);
  // Narrow halves mix slowly.
  rounds_ = size < 4096 ? round_keys_.size() : 6;
  Rng rng(key);
  std::generate_n(round_keys_.begin(), rounds_, [&] { return rng.bits(); });
}

std::uint64_t Permutation::operator[](std::uint64_t position) const {
  if (position >= size_) {
    throw std::out_of_range("a position is past the end of its permutation");
  }
  // A Feistel network, applied again while it lands on a cell past the end.
  std::uint64_t row = position / columns_;
  std::uint64_t column = position % columns_;
  while (true) {
    for (std::size_t round = 0; round < rounds_; round += 2) {
      row = add_modulo(row, hash_below(column, round_keys_[round], rows_), rows_);
      column = add_modulo(column, hash_below(row, round_keys_[round + 1], columns_), columns_);
    }
    if (const __uint128_t cell = __uint128_t{row} * columns_ + column; cell < size_) {
      return static_cast<std::uint64_t>(cell);
    }
  }
}

}  // namespace hr
