/// The streams of base/philox.h, for a GPU. A key is the `bits` of a Key.
#pragma once

#include "tensor_engine/elements/types.h"

namespace hr::element {

using Block = std::array<std::uint32_t, 4>;

/// The 32-bit words from `4 * number` on of the stream of `key`.
inline Block philox_block(std::uint64_t key, std::uint64_t number, std::uint32_t purpose = 0) {
  Block w{static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32), 0, purpose};
  for (std::uint32_t round = 0; round < 10; ++round) {
    const std::uint32_t low = static_cast<std::uint32_t>(key) + round * 0x9E3779B9U;
    const std::uint32_t high = static_cast<std::uint32_t>(key >> 32) + round * 0xBB67AE85U;
    w = {high_product(w[2], 0xCD9E8D57U) ^ w[1] ^ low, w[2] * 0xCD9E8D57U,
         high_product(w[0], 0xD2511F53U) ^ w[3] ^ high, w[0] * 0xD2511F53U};
  }
  return w;
}

/// The first or the second 64-bit word.
inline std::uint64_t word_of(const Block& block, int which) {
  return which == 0 ? std::uint64_t{block[1]} << 32 | block[0]
                    : std::uint64_t{block[3]} << 32 | block[2];
}

/// Reads what `Rng(Key(key).fold(number))` does.
class Stream {
 public:
  Stream(std::uint64_t key, std::uint64_t number)
      : key_(word_of(philox_block(key, number, 1), 0)) {}

  std::uint64_t bits() {
    const std::uint64_t number = drawn_++;
    if (number % 2 == 0) {
      block_ = philox_block(key_, number / 2);
    }
    return word_of(block_, static_cast<int>(number % 2));
  }

  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

 private:
  std::uint64_t key_;
  std::uint64_t drawn_ = 0;
  Block block_{};
};

}  // namespace hr::element
