/// Images whose floats are left for a GPU to compute, which makes them a quarter of the size.
#pragma once

#include <utility>

#include "value/object.h"

namespace hr {

/// One such image: `levels` is a lazy uint8 [C, H, W], and `table` is [C, 256].
struct SplitImage {
  Value levels;
  Tensor table;
};

/// `table[c][levels[..., c, y, x]]`.
struct Levels final : LazyTensor {
  Levels(Tensor bytes, Tensor numbers) : levels(std::move(bytes)), table(std::move(numbers)) {}

  Dims shape() const override { return levels.shape(); }
  DType dtype() const override { return table.dtype(); }
  void render(const Tensor& target) const override;
  std::string describe() const override { return "a batch of images"; }
  std::size_t footprint() const override { return levels.nbytes(); }
  std::string_view wire_name() const override { return "levels"; }
  Value to_wire() const override { return list_of(levels, table); }

  Tensor levels;
  Tensor table;
};

}  // namespace hr
