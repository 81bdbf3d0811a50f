/// An affine map from the pixels of a result to places in its source, and the loops that follow it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "datapipes/codecs/pixels.h"
#include "datapipes/pixels/rules.h"
#include "datapipes/pixels/warp.h"
#include "tensor_engine/core/tensor.h"

namespace hr::pixels {

/// Takes (x, y) to (m[0] x + m[1] y + m[2], m[3] x + m[4] y + m[5]).
using Matrix = std::array<double, 6>;

/// Neither image of a warp is larger: then a float tells places within a pixel apart, and an offset
/// has 32 bits.
inline constexpr std::int64_t kLongestEdge = 1 << 22;
inline constexpr std::int64_t kLargestArea = std::int64_t{1} << 32;

struct WarpPlan {
  /// Finite. Pillow's counts from the top left corners, and PyTorch's from the middles.
  Matrix matrix;
  image::Size from;
  image::Size to;
  Rules rules;
  Fill fill;
};

/// One coordinate of the places that a row of the result reads, by PyTorch's rules: the middle of
/// pixel i is at i. Its roundings are those of `affine_grid` and `grid_sample`, since they choose
/// between two pixels that are equally near.
class GridLine {
 public:
  /// `axis` is 0 for x and 1 for y.
  GridLine(const WarpPlan& plan, std::size_t axis, std::int64_t row)
      : half_(static_cast<float>(axis == 0 ? plan.from.width : plan.from.height) / 2),
        first_(static_cast<float>(1 - plan.to.width) / 2),
        slope_(static_cast<float>(plan.matrix[3 * axis]) / half_),
        of_row_(static_cast<float>(2 * row + 1 - plan.to.height) / 2 *
                (static_cast<float>(plan.matrix[3 * axis + 1]) / half_)),
        shift_(static_cast<float>(plan.matrix[3 * axis + 2]) / half_) {}

  float operator()(std::int32_t x) const {
    return ((first_ + static_cast<float>(x)) * slope_ + of_row_ + shift_ + 1) * half_ - 0.5F;
  }

 private:
  float half_;
  float first_;
  float slope_;
  float of_row_;
  float shift_;
};

// Both tensors are contiguous, not empty, and alike but for their size.

void warp_nearest(const Tensor& source, const WarpPlan& plan, const Tensor& target);

/// Of uint8, or of float32 by PyTorch's rules.
void warp_smooth(const Tensor& source, const WarpPlan& plan, Sampling sampling,
                 const Tensor& target);

}  // namespace hr::pixels
