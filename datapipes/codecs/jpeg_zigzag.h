/// A block's coefficients in the order in which they are coded, and their way into rows.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hr::image {

/// Whether the decoder uses AVX2 and BMI2. HEADRACE_SIMD can forbid it: see Note [SIMD levels].
bool decodes_with_avx2();

/// From the last coefficient to the first, after room for stores that pass the end: 64 for the
/// end-of-block symbol, and one for each step of another block. To look up each coefficient's place
/// as it is decoded costs more than to move them all afterwards, since some processors hold every
/// load back until the addresses of earlier stores are known.
struct alignas(32) CodedBlock {
  static constexpr std::size_t kLast = 128;

  /// `left` is 62 less the number of the coefficient.
  std::int16_t& at(std::int64_t left) { return (values.data() + kLast + 1)[left]; }
  std::int16_t& dc() { return values.back(); }

  /// Writes 64 coefficients, and leaves zeros behind.
  void move_to_rows(std::int16_t* rows);

  /// The same without vectors, for processors that lack them.
  void move_to_rows_singly(std::int16_t* rows);

  std::array<std::int16_t, kLast + 64> values{};
};

}  // namespace hr::image
