/// Discrete Fourier transforms of lines, in O(n log n) for any length. The engine and the audio
/// transforms share them.
///
/// Note [Fourier plans]
/// The butterflies are KissFFT's, always in double: its float32 form has twiddles that are off by
/// several units. Lines go through them side by side, one in each vector lane, and a line's result
/// has the same bits in any company and at any SIMD level. A plan cannot serve two threads, so each
/// thread keeps its own last few. That takes no lock, which a fork could leave held.
#pragma once

#include <cstdint>
#include <span>

namespace hr {

/// Opposite a real line are only the first `length / 2 + 1` frequencies. `to_real` ignores the
/// imaginary parts that symmetry makes zero.
enum class FourierKind : std::uint8_t { complex, from_real, to_real };

struct FourierOptions {
  /// Positive.
  std::int64_t length = 1;
  FourierKind kind = FourierKind::complex;

  /// Makes the exponent positive. It does not scale.
  bool inverse = false;
  double scale = 1;

  /// From one point to the next, in real numbers. An imaginary part follows its real part.
  std::int64_t source_step = 2;
  std::int64_t target_step = 2;
};

/// A target may be its own source, and overlaps nothing else.
template <class T>
struct FourierLine {
  const T* source;
  T* target;
};

void fourier_transform(const FourierOptions& options, std::span<const FourierLine<float>> lines);
void fourier_transform(const FourierOptions& options, std::span<const FourierLine<double>> lines);

/// Lines of this length are cheapest in multiples of so many.
constexpr std::int64_t fourier_group(std::int64_t length) {
  // Longer ones would push each other out of the cache.
  return length <= 16'384 ? 8 : 1;
}

}  // namespace hr
