#include "datapipes/pixels/result_writer.h"

#include "datapipes/codecs/scratch.h"

namespace hr::pixels {
namespace {

constexpr std::size_t kBandPixels = 2048;

/// A batch of this size would have left the cache before anyone read it.
constexpr std::size_t kStreamedBytes = std::size_t{8} << 20;

}  // namespace

ResultWriter::ResultWriter(const Tensor& target, const LevelMap& map)
    : target_(target.raw_data()),
      dtype_(target.dtype()),
      channels_(static_cast<std::size_t>(target.size(0))),
      height_(static_cast<std::size_t>(target.size(1))),
      width_(static_cast<std::size_t>(target.size(2))),
      band_(std::max<std::size_t>(kBandPixels / width_, 1)),
      interleaved_(!target.is_contiguous()),
      writing_(target.storage()->size() >= kStreamedBytes ? Writing::streamed : Writing::cached),
      map_(map) {
  thread_local image::Scratch scratch;
  // Three planes, and the same again as pixels.
  memory_ = scratch.reserve(6 * band_ * width_);
}

std::uint8_t* ResultWriter::room(std::size_t channel, std::size_t first) const {
  if (dtype_ == DType::uint8 && !interleaved_) {
    return reinterpret_cast<std::uint8_t*>(target_) + (channel * height_ + first) * width_;
  }
  return memory_ + channel * band_ * width_;
}

void ResultWriter::put(const std::array<const std::uint8_t*, 3>& planes, std::size_t first,
                       std::size_t count) const {
  const std::size_t size = count * width_;
  if (interleaved_) {
    std::byte* place = target_ + 3 * first * width_ * item_size(dtype_);
    if (dtype_ == DType::uint8) {
      interleave(planes, size, reinterpret_cast<std::uint8_t*>(place));
    } else {
      std::uint8_t* levels = memory_ + 3 * band_ * width_;
      interleave(planes, size, levels);
      write_levels(levels, 3 * size, map_, dtype_, place, writing_);
    }
    return;
  }
  for (std::size_t channel = 0; channel < channels_; ++channel) {
    if (dtype_ != DType::uint8) {
      LevelMap map = map_;
      map.mean.fill(map_.mean[channel]);
      map.deviation.fill(map_.deviation[channel]);
      write_levels(planes[channel], size, map, dtype_,
                   target_ + (channel * height_ + first) * width_ * item_size(dtype_), writing_);
    } else if (planes[channel] != room(channel, first)) {
      std::copy_n(planes[channel], size, room(channel, first));
    }
  }
}

}  // namespace hr::pixels
