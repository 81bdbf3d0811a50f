/// A resize along one axis, as the weights with which each output pixel reads the input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "datapipes/transforms/interpolation.h"

namespace hr::image {

struct Filter {
  transforms::InterpolationMode mode = transforms::InterpolationMode::bilinear;
  bool antialias = true;

  /// Follow Pillow where it and PyTorch differ: it always antialiases, and its nearest pixel is
  /// the one under the centre.
  bool pillow = false;
};

/// A run of pixels along an axis, which is read from its far end if `reversed`.
struct Run {
  std::int64_t start = 0;
  std::int64_t length = 0;
  bool reversed = false;

  /// Where its pixel `index` is.
  std::int64_t at(std::int64_t index) const {
    return start + (reversed ? length - 1 - index : index);
  }

  /// `count` of its pixels, from `first` on.
  Run part(std::int64_t first, std::int64_t count) const {
    return {at(reversed ? first + count - 1 : first), count, reversed};
  }
};

/// `crop` is cut from the source and resized to `resized` pixels, of which `window` is kept.
struct Axis {
  Run crop;
  std::int64_t resized = 0;
  Run window;

  static Axis whole(std::int64_t length) { return {{0, length}, length, {0, length}}; }
  bool scales() const { return resized != crop.length; }
};

/// Output `i` is the sum over `t < width` of `weights[i * width + t] * input[firsts[i] + t]`,
/// where the input starts at pixel `source.start`. Assigning reuses the memory.
struct Taps {
  Run source;
  std::size_t width = 0;
  std::vector<std::uint32_t> firsts;
  std::vector<double> weights;

  /// The weights times 2^kShift, rounded as Pillow rounds them.
  static constexpr int kShift = 22;
  std::vector<std::int32_t> fixed;

  /// Whether any weight is negative, so that a sum can leave the range of its inputs.
  bool overshoots = false;

  /// With a `reduction`, the input is a source that has been shrunk that many times.
  void assign(const Axis& axis, const Filter& filter, int reduction = 1);

  std::size_t outputs() const { return firsts.size(); }
};

}  // namespace hr::image
