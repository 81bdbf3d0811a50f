#include "datapipes/codecs/huffman_table.h"

#include <algorithm>
#include <cstddef>

namespace hr::image {
namespace {

constexpr std::uint8_t kSixteenZeros = 0xF0;

/// Fills a table of 2^`bits` entries, in which each code that fits has a run, shortest first.
/// `fill(run, size, match)` writes one. The rest of the table is set to `rest`.
template <class Entry, class Fill>
void fill_runs(const HuffmanSpec& spec, Entry* table, int bits, const Entry& rest, Fill fill) {
  Entry* const end = table + (std::size_t{1} << bits);
  const std::uint8_t* symbol = spec.symbols.data();
  for (int length = 1; length <= bits; ++length) {
    const std::size_t size = std::size_t{1} << (bits - length);
    for (int i = 0; i < spec.counts[static_cast<std::size_t>(length - 1)]; ++i, table += size) {
      fill(table, size, HuffmanSpec::Match{static_cast<std::uint8_t>(length), *symbol++});
    }
  }
  std::fill(table, end, rest);
}

AcStep step_of(HuffmanSpec::Match match) {
  const int size = match.symbol & 15;
  const bool ends_block = size == 0 && match.symbol != kSixteenZeros;
  return {.bits = static_cast<std::uint8_t>(match.length + size),
          .advance = static_cast<std::uint8_t>(ends_block ? 64 : (match.symbol >> 4) + 1),
          .mask = static_cast<std::uint16_t>((1 << size) - 1)};
}

/// Fills the 2^`spare` entries that start with the whole coefficient `lead`.
void fill_pairs(const HuffmanSpec& spec, AcStep* table, int spare, AcStep lead,
                std::int32_t value) {
  fill_runs(spec, table, spare, lead, [&](AcStep* run, std::size_t size, HuffmanSpec::Match next) {
    const AcStep last = step_of(next);
    std::fill_n(run, size,
                AcStep{.bits = static_cast<std::uint8_t>(lead.bits + last.bits),
                       .advance = static_cast<std::uint8_t>(lead.advance + last.advance),
                       .lead_bits = lead.bits,
                       .lead_advance = lead.advance,
                       .lead_zeros = static_cast<std::uint8_t>(lead.advance - 1),
                       .lead_value = static_cast<std::int8_t>(value),
                       .mask = last.mask});
  });
}

}  // namespace

HuffmanSpec::Match HuffmanSpec::match(std::uint64_t bits) const {
  std::uint64_t first_code = 0;
  std::size_t first_symbol = 0;
  for (std::uint8_t length = 1; length <= 16; ++length) {
    const std::uint8_t count = counts[length - 1U];
    if (const std::uint64_t index = (bits >> (64 - length)) - first_code; index < count) {
      return {length, symbols[first_symbol + index]};
    }
    first_code = 2 * (first_code + count);
    first_symbol += count;
  }
  return {};
}

void DcTable::assign(const HuffmanSpec& spec) {
  spec_ = spec;
  using Match = HuffmanSpec::Match;
  fill_runs(spec, entries_.data(), kBits, Match(),
            [](Match* run, std::size_t size, Match match) { std::fill_n(run, size, match); });
}

void AcTable::assign(const HuffmanSpec& spec) {
  if (spec == spec_) {
    return;
  }
  spec_ = spec;
  const auto fill = [&](AcStep* run, std::size_t size, HuffmanSpec::Match match) {
    const AcStep first = step_of(match);
    const int spare = kBits - first.bits;
    if (spare <= 0 || first.advance == 64 || first.mask > INT8_MAX) {
      std::fill_n(run, size, first);
      return;
    }
    for (std::uint64_t value = 0; value <= first.mask; ++value) {
      fill_pairs(spec, run + (value << spare), spare, first, signed_value(value, first.mask));
    }
  };
  fill_runs(spec, steps_.data(), kBits, kLongCode, fill);
  std::ranges::transform(steps_, lengths_.begin(), &AcStep::bits);
}

AcStep AcTable::long_step(std::uint64_t bits) const {
  return step_of(spec_.match(bits));
}

}  // namespace hr::image
