#include "datapipes/codecs/huffman_table.h"

#include <algorithm>

namespace hr::image {
namespace {

/// An entry of an AcTable, while it is built.
struct alignas(8) AcStep {
  std::uint8_t bits = 0;
  std::uint8_t advance = 0;
  std::uint8_t lead_advance = 0;
  std::int8_t lead_value = 0;
  std::uint16_t mask = 0;
};

/// Fills a table of 2^`bits` entries, in which each code that fits has a run, shortest first.
/// `fill(run, size, length, symbol)` writes one. The rest of the table is set to `rest`.
template <class Entry, class Fill>
void fill_runs(const HuffmanSpec& spec, Entry* table, int bits, const Entry& rest, Fill fill) {
  Entry* const end = table + (std::size_t{1} << bits);
  const std::uint8_t* symbol = spec.symbols.data();
  for (int length = 1; length <= bits; ++length) {
    const std::size_t size = std::size_t{1} << (bits - length);
    for (int i = 0; i < spec.counts[static_cast<std::size_t>(length - 1)]; ++i, table += size) {
      fill(table, size, length, *symbol++);
    }
  }
  std::fill(table, end, rest);
}

std::uint16_t mask_of(int size) {
  return static_cast<std::uint16_t>((1 << size) - 1);
}

AcStep step_of(int length, std::uint8_t symbol) {
  return {.bits = static_cast<std::uint8_t>(length + (symbol & 15)),
          .advance = advance_of(symbol),
          .lead_advance = AcTable::kNoLead,
          .mask = mask_of(symbol & 15)};
}

/// Fills the entries that start with the code of `lead`: 2^`spare` for each of its values.
void fill_pairs(const HuffmanSpec& spec, AcStep* table, int spare, const AcStep& lead) {
  // They differ in the value alone, so the first is built and the others are copies.
  fill_runs(spec, table, spare, lead,
            [&](AcStep* run, std::size_t size, int length, std::uint8_t symbol) {
              AcStep pair = step_of(lead.bits + length, symbol);
              pair.advance = static_cast<std::uint8_t>(pair.advance + lead.advance);
              pair.lead_advance = lead.advance;
              std::fill_n(run, size, (symbol & 15) <= kMostValueBits ? pair : lead);
            });
  const std::size_t size = std::size_t{1} << spare;
  for (std::size_t value = 0; value <= lead.mask; ++value) {
    const auto number = static_cast<std::int8_t>(signed_value(value, lead.mask));
    AcStep* run = table + value * size;
    for (std::size_t i = 0; i < size; ++i) {
      run[i] = table[i];
      run[i].lead_value = run[i].bits == lead.bits ? std::int8_t{0} : number;
    }
  }
}

}  // namespace

bool HuffmanCode::assign(const HuffmanSpec& spec) {
  if (spec == spec_) {
    return false;
  }
  spec_ = spec;
  std::int32_t code = 0;
  std::int32_t symbol = 0;
  for (std::size_t i = 0; i < ends_.size(); ++i) {
    offsets_[i] = symbol - code;
    symbol += spec.counts[i];
    code += spec.counts[i];
    ends_[i] = code << (15 - i);
    code *= 2;
  }
  return true;
}

void DcTable::assign(const HuffmanSpec& spec) {
  if (!code.assign(spec)) {
    return;
  }
  fill_runs(spec, steps.data(), kBits, Step(),
            [](Step* run, std::size_t size, int length, std::uint8_t symbol) {
              std::fill_n(run, size,
                          symbol <= kMostValueBits
                              ? Step{static_cast<std::uint16_t>(length + symbol), mask_of(symbol)}
                              : Step());
            });
}

AcTable::AcTable() {
  lead_advance.fill(kUnknown);
  lead_advance[0] = kNoLead;
  advance[0] = 1;
}

void AcTable::assign(const HuffmanSpec& spec) {
  static_assert(kBits + kMostValueBits <= kMostStepBits);
  if (!code.assign(spec)) {
    return;
  }
  constexpr AcStep kUnknownStep{.lead_advance = kUnknown};
  std::array<AcStep, kEntries - 1> steps;
  fill_runs(spec, steps.data(), kBits, kUnknownStep,
            [&](AcStep* run, std::size_t size, int length, std::uint8_t symbol) {
              const AcStep first = step_of(length, symbol);
              const int spare = kBits - first.bits;
              if (spare > 0 && first.advance != kEnd && first.mask <= INT8_MAX) {
                fill_pairs(spec, run, spare, first);
              } else {
                std::fill_n(run, size, (symbol & 15) <= kMostValueBits ? first : kUnknownStep);
              }
            });
  for (std::size_t i = 0; i < steps.size(); ++i) {
    bits[i + 1] = steps[i].bits;
    advance[i + 1] = steps[i].advance;
    lead_advance[i + 1] = steps[i].lead_advance;
    lead_value[i + 1] = steps[i].lead_value;
    mask[i + 1] = steps[i].mask;
  }
}

}  // namespace hr::image
