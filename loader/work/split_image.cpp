#include "loader/work/split_image.h"

#include <numeric>

#include "datapipes/transforms/item.h"
#include "datapipes/transforms/lazy_image.h"

namespace hr {
namespace {

constexpr std::int64_t kLevels = 256;

/// What `recipe` makes of an image that has each level once in each channel.
Tensor table_of(image::Recipe recipe, std::int64_t channels) {
  const Tensor ramp = Tensor::empty({channels, 1, kLevels}, DType::uint8);
  std::iota(ramp.data<std::uint8_t>(), ramp.data<std::uint8_t>() + ramp.numel(), std::uint8_t{0});
  recipe.rows = image::Axis::whole(1);
  recipe.columns = image::Axis::whole(kLevels);
  const Tensor table = Tensor::empty(ramp.shape(), recipe.dtype());
  image::render(recipe, ramp, table);
  return table.reshape({channels, kLevels});
}

}  // namespace

std::optional<SplitImage> split_image(const Value& value) {
  const auto* marked = value.object_if<image::MarkedImage>();
  const auto* lazy = (marked != nullptr ? marked->pixels() : value).object_if<image::LazyImage>();
  if (lazy == nullptr || lazy->dtype() == DType::uint8) {
    return std::nullopt;
  }
  const image::Recipe whole = lazy->recipe();
  Value levels =
      lazy->with({.rows = whole.rows, .columns = whole.columns, .filter = whole.filter}).value();
  if (marked != nullptr) {
    levels = std::make_shared<image::MarkedImage>(std::move(levels), marked->kind(),
                                                  marked->channels_last());
  }
  return SplitImage{std::move(levels), table_of(whole, lazy->channels())};
}

}  // namespace hr
