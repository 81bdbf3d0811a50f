/// Writes 8-bit rows as the elements of a finished image, each of them once.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "datapipes/pixels/levels.h"
#include "tensor_engine/core/tensor.h"

namespace hr::pixels {

/// Takes a band of rows at a time, which stays in the nearest cache. It uses this thread's scratch
/// memory, so a thread has one at a time.
class ResultWriter {
 public:
  /// `target` is [C, H, W] of up to three channels, not empty, and contiguous or channels-last. It
  /// is uint8, or of a dtype that `write_levels` takes: then `map` has numbers for each channel.
  ResultWriter(const Tensor& target, const LevelMap& map);

  /// Calls `rows(channel, first, count, room)` for each band of each channel. That returns
  /// contiguous levels, which it may have put in `room`.
  template <class MakeRows>
  void write(MakeRows rows) const {
    for (std::size_t first = 0; first < height_; first += band_) {
      const std::size_t count = std::min(band_, height_ - first);
      std::array<const std::uint8_t*, 3> planes{};
      for (std::size_t channel = 0; channel < channels_; ++channel) {
        planes[channel] = rows(channel, first, count, room(channel, first));
      }
      put(planes, first, count);
    }
    finish_streaming();
  }

 private:
  std::uint8_t* room(std::size_t channel, std::size_t first) const;
  void put(const std::array<const std::uint8_t*, 3>& planes, std::size_t first,
           std::size_t count) const;

  std::byte* target_;
  DType dtype_;
  std::size_t channels_;
  std::size_t height_;
  std::size_t width_;
  std::size_t band_;
  bool interleaved_;
  Writing writing_;
  LevelMap map_;
  std::uint8_t* memory_;
};

}  // namespace hr::pixels
