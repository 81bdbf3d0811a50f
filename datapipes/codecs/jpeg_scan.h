/// The coded data of a JPEG's scan, in a form that can be read without looking out for markers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "datapipes/codecs/scratch.h"

namespace hr::image {

/// Without stuffed bytes and restart markers. Assigning reuses the memory.
class Scan {
 public:
  /// The most that one MCU can read: 31 bits for each coefficient of ten blocks. With this much
  /// padding after the data, bounds are checked once for each MCU and not for each symbol.
  static constexpr std::size_t kPadding = 10 * 64 * 4 + 32;

  /// Takes `coded` up to the marker that ends it. False if the restart markers are out of order.
  bool assign(std::span<const std::uint8_t> coded, bool restarts);

  const std::uint8_t* data() const { return data_; }

  /// An interval is what lies between two restart markers.
  std::size_t intervals() const { return bounds_.size() - 1; }

  /// In bits from the start. `interval` may be `intervals()`, for the end of the last.
  std::uint64_t start_of(std::size_t interval) const { return bounds_[interval]; }

 private:
  Scratch memory_;
  const std::uint8_t* data_ = nullptr;
  std::vector<std::uint64_t> bounds_;
};

}  // namespace hr::image
