#include "datapipes/codecs/seek_table.h"

#include <algorithm>

namespace hr::image {
namespace {

constexpr int kPositionBits = 28;
constexpr int kPredictionBits = 12;
constexpr int kBias = 1 << (kPredictionBits - 1);

/// With these, a row's share of waste is 2% of a typical crop.
constexpr std::size_t kMostPerRow = 32;

}  // namespace

std::optional<std::uint64_t> SeekPoint::pack() const {
  bool fits = position >> kPositionBits == 0 && predictions[3] == 0;
  std::uint64_t packed = position;
  for (std::size_t i = 0; i < 3; ++i) {
    const auto biased = static_cast<std::uint64_t>(std::int64_t{predictions[i]} + kBias);
    fits = fits && biased >> kPredictionBits == 0;
    packed |= biased << (kPositionBits + kPredictionBits * i);
  }
  return fits ? std::optional(packed) : std::nullopt;
}

SeekPoint SeekPoint::unpack(std::uint64_t packed) {
  SeekPoint point{.position = packed % (std::uint64_t{1} << kPositionBits)};
  for (std::size_t i = 0; i < 3; ++i) {
    const std::uint64_t biased = packed >> (kPositionBits + kPredictionBits * i);
    point.predictions[i] =
        static_cast<std::int16_t>(static_cast<int>(biased % (1U << kPredictionBits)) - kBias);
  }
  return point;
}

bool SeekTable::lay_out(std::size_t columns, std::size_t rows, std::size_t file_bytes) {
  const std::size_t budget = file_bytes * 3 / 100;
  const std::size_t affordable =
      (budget - std::min(budget, kOverhead + sizeof(std::uint64_t))) / sizeof(std::uint64_t) / rows;
  if (affordable == 0) {
    return false;
  }
  const std::size_t most = std::min(affordable, kMostPerRow);
  stride = (columns + most - 1) / most;
  per_row = (columns + stride - 1) / stride;
  known_rows = 0;
  points.assign(rows * per_row + 1, 0);
  return true;
}

}  // namespace hr::image
