#include "base/philox.h"

namespace hr {
namespace {

std::uint32_t low(std::uint64_t word) {
  return static_cast<std::uint32_t>(word);
}

std::uint32_t high(std::uint64_t word) {
  return static_cast<std::uint32_t>(word >> 32);
}

std::uint64_t join(std::uint32_t low_half, std::uint32_t high_half) {
  return std::uint64_t{high_half} << 32 | low_half;
}

}  // namespace

std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter, std::uint64_t key) {
  std::uint32_t key0 = low(key);
  std::uint32_t key1 = high(key);
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * counter[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * counter[2];
    counter = {high(second) ^ counter[1] ^ key0, low(second), high(first) ^ counter[3] ^ key1,
               low(first)};
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return counter;
}

Key Key::fold(std::uint64_t number) const {
  // The 1 keeps derived keys apart from the numbers that an Rng draws from this key.
  const auto block = philox({low(number), high(number), 0, 1}, bits_);
  return Key(join(block[0], block[1]));
}

std::uint64_t Rng::bits() {
  const std::uint64_t number = drawn_++;
  if (number % 2 == 1) {
    return join(block_[2], block_[3]);
  }
  block_ = philox({low(number / 2), high(number / 2), 0, 0}, key_.bits());
  return join(block_[0], block_[1]);
}

double Rng::uniform() {
  return static_cast<double>(bits() >> 11) * 0x1p-53;
}

std::uint64_t Rng::below(std::uint64_t bound) {
  // Lemire's method: the high word of a product, drawn again in the sliver that would bias it.
  while (true) {
    const __uint128_t product = __uint128_t{bits()} * bound;
    const auto fraction = static_cast<std::uint64_t>(product);
    if (fraction >= bound || fraction >= (0 - bound) % bound) {
      return static_cast<std::uint64_t>(product >> 64);
    }
  }
}

}  // namespace hr
