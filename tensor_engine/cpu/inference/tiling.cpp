#include "tensor_engine/cpu/inference/tiling.h"

#include <array>

#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

template <int kLength>
using Line = std::array<float, kLength>;

/// Polynomials are evaluated at 0, 1, -1 and infinity.
struct Narrow {
  static Line<4> input(Line<4> x) { return {x[0] - x[2], x[1] + x[2], x[2] - x[1], x[3] - x[1]}; }
  static Line<4> weight(Line<3> x) {
    return {x[0], (x[0] + x[2] + x[1]) / 2, (x[0] + x[2] - x[1]) / 2, x[2]};
  }
  static Line<2> output(Line<4> x) { return {x[1] + x[2] + x[0], x[1] - x[2] + x[3]}; }
};

/// At 0, a, -a, b, -b and infinity. These lose fewer digits than the usual 1 and 2.
struct Wide {
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kAA = kA * kA;
  static constexpr float kBB = kB * kB;

  static Line<6> input(Line<6> x) {
    const float even_a = x[4] - kBB * x[2];
    const float odd_a = kA * (x[3] - kBB * x[1]);
    const float even_b = x[4] - kAA * x[2];
    const float odd_b = kB * (x[3] - kAA * x[1]);
    const auto end = [&](int i) { return kAA * kBB * x[i] - (kAA + kBB) * x[i + 2] + x[i + 4]; };
    return {end(0), even_a + odd_a, even_a - odd_a, even_b + odd_b, even_b - odd_b, end(1)};
  }

  static Line<6> weight(Line<3> x) {
    const auto at = [&](float point, float other) {
      const float square = point * point;
      return (x[0] + square * x[2] + point * x[1]) / (2 * square * (square - other * other));
    };
    return {x[0] / (kAA * kBB), at(kA, kB), at(-kA, kB), at(kB, kA), at(-kB, kA), x[2]};
  }

  static Line<4> output(Line<6> x) {
    const float even_a = x[1] + x[2];
    const float odd_a = kA * (x[1] - x[2]);
    const float even_b = x[3] + x[4];
    const float odd_b = kB * (x[3] - x[4]);
    return {even_a + even_b + x[0], odd_a + odd_b, kAA * even_a + kBB * even_b,
            kAA * odd_a + kBB * odd_b + x[5]};
  }
};

/// Maps the rows, and then the columns. Unrolled, the body becomes vectors of channels.
template <auto kMap, int kFrom, int kTo>
void map_square(Square<float> to, Square<const float> from, Int channels) {
  HR_INDEPENDENT
  for (Int c = 0; c < channels / 16 * 16; ++c) {
    std::array<Line<kFrom>, kTo> columns;
#pragma GCC unroll 6
    for (int i = 0; i < kFrom; ++i) {
      Line<kFrom> row;
#pragma GCC unroll 6
      for (int j = 0; j < kFrom; ++j) {
        row[j] = from.data[i * from.down + j * from.across + c];
      }
      const Line<kTo> mapped = kMap(row);
#pragma GCC unroll 6
      for (int j = 0; j < kTo; ++j) {
        columns[j][i] = mapped[j];
      }
    }
#pragma GCC unroll 6
    for (int j = 0; j < kTo; ++j) {
      const Line<kTo> mapped = kMap(columns[j]);
#pragma GCC unroll 6
      for (int i = 0; i < kTo; ++i) {
        to.data[i * to.down + j * to.across + c] = mapped[i];
      }
    }
  }
}

template <class Maps, int kTile>
Tiling tiling() {
  return {at_best_level<map_square<Maps::input, kTile + 2, kTile + 2>>(),
          at_best_level<map_square<Maps::weight, 3, kTile + 2>>(),
          at_best_level<map_square<Maps::output, kTile + 2, kTile>>()};
}

}  // namespace

Tiling tiling_of(Int tile) {
  return tile == kWidestTile ? tiling<Wide, kWidestTile>() : tiling<Narrow, 2>();
}

}  // namespace hr::cpu
