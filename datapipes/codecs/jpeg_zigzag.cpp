#include "datapipes/codecs/jpeg_zigzag.h"

#include <hwy/targets.h>

#include <algorithm>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace hr::image {
namespace {

/// How far a run of zeros can carry a value past the end of its block.
constexpr std::size_t kOverrun = 16;

/// For each place in the rows, where its coefficient is, counted from the last.
constexpr auto kSources = [] {
  std::array<std::uint8_t, 64> sources{};
  std::uint8_t next = 64;
  for (std::size_t diagonal = 0; diagonal < 15; ++diagonal) {
    for (std::size_t i = std::max<std::size_t>(diagonal, 7) - 7; i <= diagonal && i < 8; ++i) {
      const std::size_t row = diagonal % 2 == 1 ? i : diagonal - i;
      sources[8 * row + diagonal - row] = --next;
    }
  }
  return sources;
}();

#ifdef __x86_64__
/// The byte shuffle that takes what two rows need from eight coefficients.
struct Shuffle {
  constexpr Shuffle(std::size_t pair, std::size_t eight) {
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      const std::size_t source = kSources[16 * pair + i / 2];
      bytes[i] = static_cast<std::uint8_t>(source / 8 == eight ? 2 * (source % 8) + i % 2 : 0x80);
      needed = needed || source / 8 == eight;
    }
  }

  alignas(32) std::array<std::uint8_t, 32> bytes{};
  bool needed = false;
};

template <std::size_t kPair, std::size_t kEight = 0>
[[gnu::target("avx2"), gnu::always_inline]] inline __m256i pair_of_rows(const __m128i* coded) {
  if constexpr (kEight == 8) {
    return _mm256_setzero_si256();
  } else {
    static constexpr Shuffle kShuffle(kPair, kEight);
    __m256i rows = pair_of_rows<kPair, kEight + 1>(coded);
    if constexpr (kShuffle.needed) {
      rows |= _mm256_shuffle_epi8(
          _mm256_broadcastsi128_si256(_mm_load_si128(coded + kEight)),
          _mm256_load_si256(reinterpret_cast<const __m256i*>(kShuffle.bytes.data())));
    }
    return rows;
  }
}

[[gnu::target("avx2")]] void move_with_avx2(CodedBlock& block, std::int16_t* rows) {
  auto* coded = reinterpret_cast<__m256i*>(&block.values[CodedBlock::kLast]);
  if (const __m256i past = _mm256_load_si256(coded - 1); _mm256_testz_si256(past, past) == 0) {
    block.move_to_rows_singly(rows);
    return;
  }
  const auto* eights = reinterpret_cast<const __m128i*>(coded);
  const __m256i first = pair_of_rows<0>(eights);
  const __m256i second = pair_of_rows<1>(eights);
  const __m256i third = pair_of_rows<2>(eights);
  const __m256i fourth = pair_of_rows<3>(eights);
  auto* target = reinterpret_cast<__m256i*>(rows);
  _mm256_storeu_si256(target, first);
  _mm256_storeu_si256(target + 1, second);
  _mm256_storeu_si256(target + 2, third);
  _mm256_storeu_si256(target + 3, fourth);
  _mm256_store_si256(coded, _mm256_setzero_si256());
  _mm256_store_si256(coded + 1, _mm256_setzero_si256());
  _mm256_store_si256(coded + 2, _mm256_setzero_si256());
  _mm256_store_si256(coded + 3, _mm256_setzero_si256());
}
#endif

}  // namespace

bool decodes_with_avx2() {
  // Highway asks the processor anew each time, which is slow.
  static const bool usable = (hwy::SupportedTargets() & HWY_AVX2) != 0;
  return usable;
}

void CodedBlock::move_to_rows(std::int16_t* rows) {
#ifdef __x86_64__
  if (decodes_with_avx2()) {
    move_with_avx2(*this, rows);
    return;
  }
#endif
  move_to_rows_singly(rows);
}

void CodedBlock::move_to_rows_singly(std::int16_t* rows) {
  // What passes the end of a block lands on its last coefficient, as in libjpeg. Only one can.
  for (std::size_t i = kLast - kOverrun; i < kLast; ++i) {
    values[kLast] = static_cast<std::int16_t>(values[kLast] | values[i]);
  }
  for (std::size_t i = 0; i < kSources.size(); ++i) {
    rows[i] = values[kLast + kSources[i]];
  }
  std::fill(values.begin() + kLast - kOverrun, values.end(), 0);
}

}  // namespace hr::image
