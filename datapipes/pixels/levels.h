/// The last step of an image on its way into a batch: from 8-bit levels to floats.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "tensor_engine/core/dtype.h"

namespace hr::pixels {

/// Level v at index i becomes (v * factor + v * remainder - mean[i % 3]) / deviation[i % 3], in
/// float32 arithmetic.
struct LevelMap {
  float factor = 1;
  float remainder = 0;
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> deviation{1, 1, 1};
};

/// Memory that nobody will read soon is best written past the cache: that spares reading it first,
/// and leaves the cache to the decoder. Other threads see such writes after `finish_streaming`.
enum class Writing : std::uint8_t { cached, streamed };

void finish_streaming();

/// `target` is of `dtype`, which is float32, float16 or bfloat16.
void write_levels(const std::uint8_t* levels, std::size_t count, const LevelMap& map, DType dtype,
                  std::byte* target, Writing writing = Writing::cached);

/// Rounds `values` to `dtype`, which is float16 or bfloat16.
void write_halves(const float* values, std::size_t count, DType dtype, std::byte* target);

/// Makes `count` pixels of three bytes from three planes.
void interleave(const std::array<const std::uint8_t*, 3>& planes, std::size_t count,
                std::uint8_t* target);

}  // namespace hr::pixels
