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

/// The data must be followed by Scan::kPadding bytes.
class BlockReader {
 public:
  [[gnu::always_inline]] BlockReader(const std::uint8_t* data, std::uint64_t position)
      : data_(data), position_(position) {
    refill();
  }

  /// In bits from the start of the data.
  std::uint64_t position() const { return position_; }

  /// Negative once the block has ended.
  std::int64_t left() const { return left_; }

  /// Starts a block, and returns the difference of its DC from the prediction.
  [[gnu::always_inline]] std::int32_t start(const DcTable& table, bool& failed) {
    const DcTable::Step step = table.steps[bits_ >> (64 - DcTable::kBits)];
    left_ = 62;
    refill();
    if (step.bits != 0) [[likely]] {
      return value_of(take(step.bits), step.mask);
    }
    const HuffmanCode::Match match = table.code.match(bits_);
    failed = failed || match.length == 0;
    return take_long(match.length, match.symbol);
  }

  /// One or two AC coefficients that have been read, and not yet stored.
  struct Step {
    std::int64_t lead_left;
    std::int32_t lead_value;
    std::int32_t value;
  };

  /// A refill gives 57 bits, which is two steps and the index of a third, so every other step does
  /// without.
  template <bool kRefill, bool kMayHaveEnded>
  [[gnu::always_inline]] Step step(const AcTable& table, bool& failed) {
    auto index = static_cast<std::int64_t>(bits_ >> (64 - AcTable::kBits));
    if constexpr (kMayHaveEnded) {
      index |= left_ >> 63;
    }
    const auto entry = static_cast<std::size_t>(index + 1);
    const unsigned length = table.bits[entry];
    if constexpr (kRefill) {
      refill();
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
  [[gnu::always_inline]] void store(const Step& step, CodedBlock& block) const {
    block.at(step.lead_left) = static_cast<std::int16_t>(step.lead_value);
    block.at(left_) = static_cast<std::int16_t>(step.value);
  }

 private:
  [[gnu::always_inline]] void refill() {
    std::uint64_t word = 0;
    std::memcpy(&word, data_ + position_ / 8, sizeof word);
    bits_ = (std::endian::native == std::endian::little ? __builtin_bswap64(word) : word)
            << position_ % 8;
  }

  /// The next `count` bits as a number, or anything if that is 0.
  [[gnu::always_inline]] std::uint64_t take(unsigned count) {
    const std::uint64_t taken = bits_ >> (-count & 63U);
    bits_ <<= count;
    position_ += count;
    return taken;
  }

  [[gnu::always_inline]] std::int32_t take_long(unsigned code_bits, unsigned value_bits) {
    const std::int32_t value = signed_value(take(code_bits + value_bits), (1 << value_bits) - 1);
    refill();
    return value;
  }

  /// One symbol that the table cannot tell, or one that may end its block before a second.
  [[gnu::always_inline]] Step long_step(const AcTable& table, bool& failed) {
    refill();
    const HuffmanCode::Match match = table.code.match(bits_);
    failed = failed || match.length == 0;
    left_ -= advance_of(match.symbol);
    return {left_, 0, take_long(match.length, match.symbol & 15U)};
  }

  static std::int32_t value_of(std::uint64_t bits, std::size_t mask) {
    return kSignedValues[mask + (bits & mask)];
  }

  const std::uint8_t* data_;
  std::uint64_t position_;
  /// The coming bits, from the top.
  std::uint64_t bits_ = 0;
  std::int64_t left_ = -1;
};

template <bool kKeep, bool kRefill>
[[gnu::always_inline]] inline void step_one(BlockReader& reader, const AcTable& table,
                                            CodedBlock* block, bool& failed) {
  [[maybe_unused]] const BlockReader::Step step = reader.step<kRefill, false>(table, failed);
  if constexpr (kKeep) {
    reader.store(step, *block);
  }
}

template <bool kKeep, bool kRefill>
[[gnu::always_inline]] inline void step_two(BlockReader& first, BlockReader& second,
                                            const AcTable& table, CodedBlock* blocks,
                                            bool& failed) {
  [[maybe_unused]] const BlockReader::Step one = first.step<kRefill, true>(table, failed);
  [[maybe_unused]] const BlockReader::Step other = second.step<kRefill, true>(table, failed);
  if constexpr (kKeep) {
    first.store(one, blocks[0]);
    second.store(other, blocks[1]);
  }
}

/// The AC coefficients of a block that has been started, into `block` if `kKeep`. `failed` is set
/// at an unknown code.
template <bool kKeep>
[[gnu::always_inline]] inline void read_ac(BlockReader& reader, const AcTable& table,
                                           CodedBlock* block, bool& failed) {
  do {
    step_one<kKeep, false>(reader, table, block, failed);
    if (reader.left() < 0) {
      break;
    }
    step_one<kKeep, true>(reader, table, block, failed);
  } while (reader.left() >= 0);
}

/// See Note [Two blocks at once].
template <bool kKeep>
[[gnu::always_inline]] inline void read_ac(BlockReader& first, BlockReader& second,
                                           const AcTable& table, CodedBlock* blocks, bool& failed) {
  do {
    step_two<kKeep, false>(first, second, table, blocks, failed);
    if ((first.left() & second.left()) < 0) {
      break;
    }
    step_two<kKeep, true>(first, second, table, blocks, failed);
  } while ((first.left() & second.left()) >= 0);
}

}  // namespace hr::image
