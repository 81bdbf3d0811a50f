/// Reads blocks of Huffman-coded coefficients: one at a time, or two from different places at once.
/// All of it is inlined, so that a reader lives in registers.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "datapipes/codecs/huffman_table.h"
#include "datapipes/codecs/jpeg_zigzag.h"

namespace hr::image {

// Note [Two blocks at once]
// Each lookup needs the length that the one before gave, so one block leaves the processor idle
// half of the time, and its end is a branch that cannot be predicted. Two blocks with the same
// tables are read in step until both have ended, which hides the one and halves the other. The
// block that ends first goes on with entry 0 of the table, which writes zeros past its end.

/// `signed_value(bits, mask)`, at `mask + (bits & mask)`.
inline constexpr auto kSignedValues = [] {
  std::array<std::int16_t, 2 << kMostValueBits> values{};
  for (std::size_t mask = 0; mask < 1 << kMostValueBits; mask = 2 * mask + 1) {
    for (std::size_t bits = 0; bits <= mask; ++bits) {
      values[mask + bits] =
          static_cast<std::int16_t>(signed_value(bits, static_cast<std::int32_t>(mask)));
    }
  }
  return values;
}();

[[gnu::always_inline]] inline std::uint64_t big_word_at(const std::uint8_t* data) {
  std::uint64_t word = 0;
  std::memcpy(&word, data, sizeof word);
  return std::endian::native == std::endian::little ? __builtin_bswap64(word) : word;
}

/// Bits for a block that is read alone, where the wait counts: the address of each refill is known
/// a step early. Here and below, the data must be followed by Scan::kPadding bytes.
class EarlyBits {
 public:
  [[gnu::always_inline]] EarlyBits(const std::uint8_t* data, std::uint64_t position)
      : data_(data), next_(data + position / 8) {
    refill();
    skip(static_cast<unsigned>(position % 8));
  }

  /// In bits from the start of the data.
  std::uint64_t position() const { return 8 * static_cast<std::uint64_t>(next_ - data_) - count_; }

  /// The coming bits, from the top. At least 56 are valid after `refill`.
  std::uint64_t peek() const { return bits_; }

  [[gnu::always_inline]] void skip(unsigned count) {
    bits_ <<= count;
    count_ -= count;
  }

  [[gnu::always_inline]] void refill() {
    bits_ |= big_word_at(next_) >> count_;
    next_ += (count_ ^ 63U) / 8;
    count_ |= 56U;
  }

 private:
  const std::uint8_t* data_;
  const std::uint8_t* next_;
  std::uint64_t bits_ = 0;
  unsigned count_ = 0;
};

/// The same for one of two, where instructions and registers count.
class LeanBits {
 public:
  [[gnu::always_inline]] LeanBits(const std::uint8_t* data, std::uint64_t position)
      : data_(data), position_(position) {
    refill();
  }

  std::uint64_t position() const { return position_; }
  std::uint64_t peek() const { return bits_; }

  [[gnu::always_inline]] void skip(unsigned count) {
    bits_ <<= count;
    position_ += count;
  }

  [[gnu::always_inline]] void refill() {
    bits_ = big_word_at(data_ + position_ / 8) << position_ % 8;
  }

 private:
  const std::uint8_t* data_;
  std::uint64_t position_;
  std::uint64_t bits_ = 0;
};

/// One or two AC coefficients that have been read, and not yet stored.
struct Coefficients {
  std::int64_t lead_left;
  std::int32_t lead_value;
  std::int32_t value;
};

/// Its methods set `failed` at an unknown code.
template <class Bits>
class BlockReader {
 public:
  [[gnu::always_inline]] BlockReader(const std::uint8_t* data, std::uint64_t position)
      : bits_(data, position) {}

  std::uint64_t position() const { return bits_.position(); }

  /// 62 less the number of the last coefficient read, and so negative once the block has ended.
  std::int64_t left() const { return left_; }

  /// Starts a block, and returns the difference of its DC from the prediction.
  [[gnu::always_inline]] std::int32_t start(const DcTable& table, bool& failed) {
    const DcTable::Step step = table.steps[bits_.peek() >> (64 - DcTable::kBits)];
    left_ = 62;
    bits_.refill();
    if (step.bits != 0) [[likely]] {
      return value_of(take(step.bits), step.mask);
    }
    const HuffmanCode::Match match = table.code.match(bits_.peek());
    failed = failed || match.length == 0;
    return take_long(match.length, match.symbol);
  }

  /// A refill is enough for two steps and the index of a third, so every other step does without.
  template <bool kRefill, bool kMayHaveEnded>
  [[gnu::always_inline]] Coefficients step(const AcTable& table, bool& failed) {
    static_assert(2 * kMostStepBits + AcTable::kBits <= 56);
    auto index = static_cast<std::int64_t>(bits_.peek() >> (64 - AcTable::kBits));
    if constexpr (kMayHaveEnded) {
      index |= left_ >> 63;
    }
    const auto entry = static_cast<std::size_t>(index + 1);
    const unsigned length = table.bits[entry];
    if constexpr (kRefill) {
      bits_.refill();
    }
    const std::int64_t lead_left = left_ - table.lead_advance[entry];
    if ((kMayHaveEnded ? lead_left ^ left_ : lead_left) < 0) [[unlikely]] {
      return long_step(table, failed);
    }
    left_ -= table.advance[entry];
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number
    return {lead_left, table.lead_value[entry], value_of(take(length), table.mask[entry])};
  }

  /// Without a lead this puts a zero over a zero, which costs less than asking.
  [[gnu::always_inline]] void store(const Coefficients& read, CodedBlock& block) const {
    block.at(read.lead_left) = static_cast<std::int16_t>(read.lead_value);
    block.at(left_) = static_cast<std::int16_t>(read.value);
  }

 private:
  /// The next `count` bits as a number, or anything if that is 0.
  [[gnu::always_inline]] std::uint64_t take(unsigned count) {
    const std::uint64_t taken = bits_.peek() >> (-count & 63U);
    bits_.skip(count);
    return taken;
  }

  [[gnu::always_inline]] std::int32_t take_long(unsigned code_bits, unsigned value_bits) {
    const std::int32_t value = signed_value(take(code_bits + value_bits), (1 << value_bits) - 1);
    bits_.refill();
    return value;
  }

  /// One symbol that the table cannot tell, or one that may end its block before a second.
  [[gnu::always_inline]] Coefficients long_step(const AcTable& table, bool& failed) {
    bits_.refill();
    const HuffmanCode::Match match = table.code.match(bits_.peek());
    failed = failed || match.length == 0;
    left_ -= advance_of(match.symbol);
    return {left_, 0, take_long(match.length, match.symbol & 15U)};
  }

  static std::int32_t value_of(std::uint64_t bits, std::size_t mask) {
    return kSignedValues[mask + (bits & mask)];
  }

  Bits bits_;
  std::int64_t left_ = -1;
};

using LoneReader = BlockReader<EarlyBits>;
using PairedReader = BlockReader<LeanBits>;

/// False once the block has ended.
template <bool kKeep, bool kRefill>
[[gnu::always_inline]] inline bool step_one(LoneReader& reader, const AcTable& table,
                                            CodedBlock* block, bool& failed) {
  [[maybe_unused]] const Coefficients read = reader.step<kRefill, false>(table, failed);
  if constexpr (kKeep) {
    reader.store(read, *block);
  }
  return reader.left() >= 0;
}

template <bool kKeep, bool kRefill>
[[gnu::always_inline]] inline bool step_two(PairedReader& first, PairedReader& second,
                                            const AcTable& table, CodedBlock* blocks,
                                            bool& failed) {
  [[maybe_unused]] const Coefficients one = first.step<kRefill, true>(table, failed);
  [[maybe_unused]] const Coefficients other = second.step<kRefill, true>(table, failed);
  if constexpr (kKeep) {
    first.store(one, blocks[0]);
    second.store(other, blocks[1]);
  }
  return (first.left() & second.left()) >= 0;
}

/// The AC coefficients of a block that has been started, into `block` if `kKeep`.
template <bool kKeep>
[[gnu::always_inline]] inline void read_ac(LoneReader& reader, const AcTable& table,
                                           CodedBlock* block, bool& failed) {
  while (step_one<kKeep, false>(reader, table, block, failed) &&
         step_one<kKeep, true>(reader, table, block, failed)) {
  }
}

/// See Note [Two blocks at once].
template <bool kKeep>
[[gnu::always_inline]] inline void read_ac(PairedReader& first, PairedReader& second,
                                           const AcTable& table, CodedBlock* blocks, bool& failed) {
  while (step_two<kKeep, false>(first, second, table, blocks, failed) &&
         step_two<kKeep, true>(first, second, table, blocks, failed)) {
  }
}

}  // namespace hr::image
