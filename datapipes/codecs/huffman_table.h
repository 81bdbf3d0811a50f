/// JPEG's Huffman codes as lookup tables, indexed by the next bits of the stream.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hr::image {

/// A code as a file states it.
struct HuffmanSpec {
  /// How many codes there are of 1, 2, ... 16 bits. They must fit, which libjpeg has checked.
  std::array<std::uint8_t, 16> counts{};
  std::array<std::uint8_t, 256> symbols{};

  friend bool operator==(const HuffmanSpec&, const HuffmanSpec&) = default;
};

/// Finds a symbol of any length, more slowly than a table does.
class HuffmanCode {
 public:
  struct Match {
    std::uint8_t length = 0;
    std::uint8_t symbol = 0;
  };

  /// False if it is the code that it has: many encoders use the standard's.
  bool assign(const HuffmanSpec& spec);

  /// The code that the top bits of `bits` start with. Its length is 0 if there is none.
  Match match(std::uint64_t bits) const {
    const auto code = static_cast<std::int32_t>(bits >> 48);
    unsigned shorter = 0;
    for (const std::int32_t end : ends_) {
      shorter += code >= end ? 1 : 0;
    }
    if (shorter == ends_.size()) {
      return {};
    }
    return {static_cast<std::uint8_t>(shorter + 1),
            spec_.symbols[static_cast<std::uint8_t>((code >> (15 - shorter)) + offsets_[shorter])]};
  }

 private:
  HuffmanSpec spec_;
  /// For each length: where its codes end, padded to 16 bits, and from a code to its symbol.
  std::array<std::int32_t, 16> ends_{};
  std::array<std::int32_t, 16> offsets_{};
};

/// The most bits of a value, and of a value with all codes before it, in an entry of a table.
inline constexpr int kMostValueBits = 11;
inline constexpr int kMostStepBits = 22;

/// A symbol is the number of value bits that follow its code.
struct DcTable {
  static constexpr int kBits = 8;

  struct Step {
    /// Of the code and the value. 0 if the table cannot tell.
    std::uint16_t bits = 0;
    /// Picks the value from the end of them.
    std::uint16_t mask = 0;
  };

  void assign(const HuffmanSpec& spec);

  std::array<Step, 1 << kBits> steps{};
  HuffmanCode code;
};

/// One lookup decodes a symbol, and often a whole coefficient that leads it. Each lookup waits for
/// the one before, so their number is what decoding costs. A field has an array of its own because
/// an index that needs no scaling is a cycle faster.
struct AcTable {
  static constexpr int kBits = 11;

  /// Entry 0 uses no bits, and gives one zero. Entry i + 1 is for the bits i.
  static constexpr std::size_t kEntries = (std::size_t{1} << kBits) + 1;

  /// The advance of the end of a block.
  static constexpr std::uint8_t kEnd = 64;
  /// Lead advances: where there is no lead, and where the table cannot tell the symbol.
  static constexpr std::uint8_t kNoLead = 1;
  static constexpr std::uint8_t kUnknown = 63;

  AcTable();
  void assign(const HuffmanSpec& spec);

  /// The bits and the coefficients that an entry uses up, with those of the lead.
  std::array<std::uint8_t, kEntries> bits{};
  std::array<std::uint8_t, kEntries> advance{};
  std::array<std::uint8_t, kEntries> lead_advance{};
  std::array<std::int8_t, kEntries> lead_value{};
  /// Picks the last symbol's value from the end of the bits used up.
  std::array<std::uint16_t, kEntries> mask{};
  HuffmanCode code;
};

/// How many coefficients an AC symbol uses up.
constexpr std::uint8_t advance_of(std::uint8_t symbol) {
  constexpr std::uint8_t kSixteenZeros = 0xF0;
  return (symbol & 15) == 0 && symbol != kSixteenZeros
             ? AcTable::kEnd
             : static_cast<std::uint8_t>((symbol >> 4) + 1);
}

/// The number that the low bits of `bits` stand for, where `mask` covers those that count.
constexpr std::int32_t signed_value(std::uint64_t bits, std::int32_t mask) {
  const auto magnitude = static_cast<std::int32_t>(bits) & mask;
  return magnitude - (mask & ((2 * magnitude - mask) >> 31));
}

}  // namespace hr::image
