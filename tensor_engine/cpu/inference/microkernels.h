/// The innermost loops of layers whose weights are packed.
///
/// Note [Words and panels]
/// A lane of a vector is a word of four bytes: one float, two int16 or four bytes. A step
/// multiplies one word of an input row by a word of each output channel, and adds to that channel's
/// sum, which is a float or an int32. A panel holds the weights of `width` output channels, step
/// after step. So one loop and one layout serve every kind of arithmetic.
///
/// Without VNNI the instruction that multiplies bytes saturates at 16 bits. There both factors are
/// widened to int16, whose instruction is exact: integer results are the same on every processor.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace hr::cpu {

inline constexpr std::int64_t kLine = 64;
inline constexpr std::int64_t kWordSize = 4;
inline constexpr std::int64_t kStripRows = 6;
inline constexpr std::int64_t kWidestPanel = 64;

/// What a word holds. With `bytes` the input is unsigned and the weights are signed.
enum class Word : std::uint8_t { real, shorts, bytes };

/// Whether this processor can multiply Word::bytes.
bool multiplies_bytes();

/// Some rows of the input times one panel.
struct Strip {
  /// All are valid, however few are wanted.
  std::array<const std::byte*, kStripRows> rows;

  /// A row is a run of `steps` words at each of these distances, in bytes.
  std::span<const std::int64_t> runs;
  std::int64_t steps;
  const std::byte* panel;

  /// Gets `width` sums for each row, and has room for an even number of rows.
  std::byte* sums;

  /// Memory that is wanted next, of which each step asks the cache for `ahead_step` bytes more.
  /// That is at most half as many as a step reads.
  std::uintptr_t ahead;
  std::uintptr_t ahead_step;
};

struct Microkernel {
  /// A multiple of 16.
  std::int64_t width;

  /// For 2, 4 and 6 rows.
  std::array<void (*)(const Strip&), kStripRows / 2> by_height;

  void operator()(const Strip& strip, std::int64_t rows) const { by_height[(rows - 1) / 2](strip); }
};

/// The one that suits this many output channels on this processor.
const Microkernel& microkernel_for(Word word, std::int64_t channels);

}  // namespace hr::cpu
