/// The maps of Note [Winograd] for inference, where a tile of the output is 2 or 4 pixels wide.
///
/// A tile of 4 takes a quarter of the products that the plain sums do, and one of 2 takes 4/9. But
/// its weights are 4 times as many, not 16/9, and a small image is mostly overhang.
#pragma once

#include <cstdint>

namespace hr::cpu {

inline constexpr std::int64_t kWidestTile = 4;

/// Where each place of a square has its channels. Distances are in floats.
template <class T>
struct Square {
  T* data;
  std::int64_t down;
  std::int64_t across;
};

/// `channels` is a multiple of 16.
using TileMap = void (*)(Square<float> to, Square<const float> from, std::int64_t channels);

struct Tiling {
  /// From sides of `tile + 2` and of 3 to `tile + 2`, and from that to `tile`.
  TileMap input;
  TileMap weight;
  TileMap output;
};

Tiling tiling_of(std::int64_t tile);

}  // namespace hr::cpu
