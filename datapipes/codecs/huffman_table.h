/// JPEG's Huffman codes as lookup tables, indexed by the next bits of the stream.
#pragma once

#include <array>
#include <cstdint>

namespace hr::image {

/// A code as a file states it.
struct HuffmanSpec {
  /// How many codes there are of 1, 2, ... 16 bits. They must fit, which libjpeg has checked.
  std::array<std::uint8_t, 16> counts{};
  std::array<std::uint8_t, 256> symbols{};

  struct Match {
    std::uint8_t length = 0;
    std::uint8_t symbol = 0;
  };

  /// The code that the top bits of `bits` start with. Its length is 0 if there is none.
  Match match(std::uint64_t bits) const;

  friend bool operator==(const HuffmanSpec&, const HuffmanSpec&) = default;
};

/// A symbol is the number of value bits that follow its code.
class DcTable {
 public:
  void assign(const HuffmanSpec& spec);

  HuffmanSpec::Match match(std::uint64_t bits) const {
    const HuffmanSpec::Match found = entries_[bits >> (64 - kBits)];
    return found.length != 0 ? found : spec_.match(bits);
  }

 private:
  static constexpr int kBits = 9;

  HuffmanSpec spec_;
  std::array<HuffmanSpec::Match, 1 << kBits> entries_{};
};

/// What one lookup decodes: a symbol, and often a whole coefficient that leads it. Each lookup
/// waits for the one before, so their number is what decoding costs.
struct alignas(8) AcStep {
  /// The bits and the coefficients that it uses up, with those of the lead. The end of a block
  /// uses up 64 coefficients.
  std::uint8_t bits = 0;
  std::uint8_t advance = 0;

  /// The same for the lead alone. All four are 0 if there is none.
  std::uint8_t lead_bits = 0;
  std::uint8_t lead_advance = 0;
  std::uint8_t lead_zeros = 0;
  std::int8_t lead_value = 0;

  /// Picks the last symbol's value from the end of the bits used up.
  std::uint16_t mask = 0;
};

/// The number that the low bits of `bits` stand for, where `mask` covers those that count.
inline std::int32_t signed_value(std::uint64_t bits, std::int32_t mask) {
  const auto magnitude = static_cast<std::int32_t>(bits) & mask;
  // Without a branch, since signs cannot be predicted.
  return magnitude - (mask & ((2 * magnitude - mask) >> 31));
}

class AcTable {
 public:
  /// Stands for a code that is too long for the table. No block has room for its lead, so one
  /// test finds both this and a block that ends after a lead.
  static constexpr AcStep kLongCode{.lead_advance = 64};

  AcTable() { steps_.fill(kLongCode); }

  /// Does nothing if the code is the one that it has: most encoders use the standard's.
  void assign(const HuffmanSpec& spec);

  const AcStep& step(std::uint64_t bits) const { return steps_[bits >> (64 - kBits)]; }

  /// `step(bits).bits`, from a table of bytes. The next lookup waits for this one alone, and an
  /// index that needs no scaling saves it two cycles.
  std::uint8_t length(std::uint64_t bits) const { return lengths_[bits >> (64 - kBits)]; }

  /// One symbol of any length, without a lead. It uses no bits if the code does not exist.
  AcStep long_step(std::uint64_t bits) const;

 private:
  static constexpr int kBits = 11;

  std::array<std::uint8_t, 1 << kBits> lengths_{};
  std::array<AcStep, 1 << kBits> steps_;
  HuffmanSpec spec_;
};

}  // namespace hr::image
