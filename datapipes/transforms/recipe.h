/// The operations on an image that one pass can do, and that pass.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "datapipes/codecs/pixels.h"
#include "datapipes/transforms/taps.h"
#include "value/value.h"

namespace hr::image {

/// (x - mean) / deviation, for each channel.
struct Normalization {
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> deviation{1, 1, 1};
};

/// Crop, resize, crop again, convert to float and normalise, with flips at any point.
struct Recipe {
  Axis rows;
  Axis columns;
  Filter filter;
  bool floating = false;
  std::optional<Normalization> normalization;

  /// Changes nothing in an image of this size.
  static Recipe identity(Size size);

  Size size() const { return {rows.window.length, columns.window.length}; }

  /// `region` must lie inside `size()`.
  void crop(const Rect& region);
  void flip();

  /// An image can be resized once, and before it becomes float.
  bool can_resize() const { return !floating && !rows.scales() && !columns.scales(); }
  void resize(Size size, const Filter& how);

  Value to_wire() const;

  /// Throws DataError unless the result is consistent.
  static Recipe from_wire(const Value& wire);
};

/// Gives a sink the rows of a region of the source.
using RowReader = std::function<void(const Rect&, RowSink&)>;

/// Reads only the pixels that count, and writes each element of `target` once. That is
/// contiguous, uint8 or float32 as the recipe says, and has up to three channels.
void render(const Recipe& recipe, const RowReader& read, const Tensor& target);

/// The rows of `pixels`, a uint8 [C, H, W] tensor of up to three channels.
void read_tensor_rows(const Tensor& pixels, const Rect& region, RowSink& sink);

}  // namespace hr::image
