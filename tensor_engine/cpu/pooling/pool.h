/// The largest element of each window of an image, or the mean.
///
/// The tensors of one call are batches of one to three spatial dimensions, and have elements. They
/// are all contiguous, or all have their `channels_last`, and hold int64, float32 or float64. A
/// place is an int32 that counts the pixels of one channel in row-major order.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// The part of a window along one axis that is not padding. It may be empty.
struct Window {
  std::int64_t first = 0;
  std::int64_t count = 1;

  /// A mean is a sum over the product of its three windows' shares.
  std::int64_t share = 1;
};

struct PooledAxis {
  /// Of the input.
  std::int64_t size = 1;

  /// Between the elements of a window.
  std::int64_t step = 1;

  /// One for each place in the result.
  std::vector<Window> windows{Window{}};
};

/// Depth, height and width. Fewer dimensions are the last of them.
using PooledAxes = std::array<PooledAxis, 3>;

/// The first of equal elements wins, and the last NaN. An empty window has the place -1.
void pool_largest(const Tensor& result, const Tensor& places, const Tensor& input,
                  const PooledAxes& axes, bool channels_last);

/// `pooled` gets the element of `images` at each place. The second is the transpose: it overwrites
/// `images` with the sums of the elements that name each place.
void take_places(const Tensor& pooled, const Tensor& places, const Tensor& images,
                 bool channels_last);
void put_places(const Tensor& pooled, const Tensor& places, const Tensor& images,
                bool channels_last);

/// The first overwrites `pooled`. The second is its transpose, and overwrites `images`.
void pool_means(const Tensor& pooled, const Tensor& images, const PooledAxes& axes,
                bool channels_last);
void spread_means(const Tensor& pooled, const Tensor& images, const PooledAxes& axes,
                  bool channels_last);

}  // namespace hr::cpu
