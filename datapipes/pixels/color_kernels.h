/// The inner loops of colour changes, in the best SIMD that the processor has. An output may be
/// the input itself. `rgb` is three planes of `area` elements, one after another.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "datapipes/pixels/rules.h"

namespace hr::pixels {

/// What each level becomes.
using LevelTable = std::array<std::uint8_t, 256>;

void look_up(const std::uint8_t* input, std::size_t count, const LevelTable& table,
             std::uint8_t* output);

/// Writes one plane.
void gray_plane(const std::uint8_t* rgb, std::size_t area, Rules rules, std::uint8_t* output);
void gray_plane(const float* rgb, std::size_t area, Rules rules, float* output);

void saturate(const std::uint8_t* rgb, std::size_t area, double factor, Rules rules,
              std::uint8_t* output);
void saturate(const float* rgb, std::size_t area, double factor, Rules rules, float* output);

void turn_hue(const std::uint8_t* rgb, std::size_t area, double shift, Rules rules,
              std::uint8_t* output);
void turn_hue(const float* rgb, std::size_t area, double shift, Rules rules, float* output);

}  // namespace hr::pixels
