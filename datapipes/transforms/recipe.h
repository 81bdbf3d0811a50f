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

/// How levels become floats. The last two differ in the last bit.
enum class Scaling : std::uint8_t {
  none,      ///< from 0 to 255
  divide,    ///< by 255, as ToTensor does
  multiply,  ///< by 1 / 255, as ToDtype does
};

/// Crop, resize, crop again, convert to float and normalise, with flips at any point.
struct Recipe {
  Axis rows;
  Axis columns;
  Filter filter;
  bool floating = false;
  std::optional<Normalization> normalization;
  Scaling scaling = Scaling::divide;

  /// float32, float16 or bfloat16. The arithmetic is float32's, and is rounded once, at the end.
  DType float_type = DType::float32;

  /// Changes nothing in an image of this size.
  static Recipe identity(Size size);

  Size size() const { return {rows.window.length, columns.window.length}; }
  DType dtype() const { return floating ? float_type : DType::uint8; }

  /// `region` must lie inside `size()`.
  void crop(const Rect& region);
  void flip();
  void flip_vertically();

  /// An image can be resized once, and before it becomes float.
  bool can_resize() const { return !floating && !rows.scales() && !columns.scales(); }
  void resize(Size size, const Filter& how);

  /// The most, of 1, 2, 4 and 8, by which the source could be shrunk on both axes beforehand and
  /// still have a pixel for each of the result's. It is 1 for the nearest filters.
  int largest_reduction() const;

  Value to_wire() const;

  /// Throws DataError unless the result is consistent.
  static Recipe from_wire(const Value& wire);
};

/// Gives a sink the rows of a region of the source.
using RowReader = std::function<void(const Rect&, RowSink&)>;

/// Reads only the pixels that count, and writes each element of `target` once. That is [C, H, W]
/// of the recipe's dtype, with up to three channels, and contiguous or channels-last.
///
/// With a `reduction`, at most the recipe's largest, `read` is asked for regions of a smaller
/// source, whose pixel i stands for pixels i * reduction to (i + 1) * reduction of the real one.
void render(const Recipe& recipe, const RowReader& read, const Tensor& target, int reduction = 1);

/// The same from `pixels`, a uint8 [C, H, W] tensor with the channels of `target`.
void render(const Recipe& recipe, const Tensor& pixels, const Tensor& target);

/// The rows of such a tensor.
void read_tensor_rows(const Tensor& pixels, const Rect& region, RowSink& sink);

}  // namespace hr::image
