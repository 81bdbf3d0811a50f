#include "datapipes/transforms/image_ops.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/transforms/lazy_image.h"
#include "datapipes/transforms/tensor_ops.h"

namespace hr::image {
namespace {

Tensor tensor_of(const Value& image) {
  const Value plain = lowered(image);
  if (plain.kind() == Value::Kind::tensor && plain.as_tensor().dim() >= 2 &&
      plain.as_tensor().numel() > 0 && plain.as_tensor().device().is_cpu()) {
    return plain.as_tensor();
  }
  const char* advice = "";
  if (plain.kind() == Value::Kind::bytes) {
    advice = "; decode() it first";
  } else if (plain.kind() == Value::Kind::dict || plain.is_sequence()) {
    advice = "; pick the image with map(transform, key=...)";
  }
  throw TypeError(
      fmt::format("an image transform needs an image or a tensor of shape [..., H, W], not {}{}",
                  image.describe(), advice));
}

void check_size(const Value& image, Size size) {
  const auto limit = static_cast<std::int64_t>(limits().image_pixels);
  if (size.height <= 0 || size.width <= 0 || size.height > limit / size.width) {
    throw DataError(fmt::format("{} would become {} by {} pixels; there must be from 1 to {}",
                                image.describe(), size.width, size.height,
                                with_commas(limits().image_pixels)));
  }
}

Value crop(const Value& image, const Rect& region) {
  check_size(image, {region.height, region.width});
  const auto* lazy = image.object_if<LazyImage>();
  if (lazy == nullptr) {
    return cropped(tensor_of(image), region);
  }
  Recipe recipe = lazy->recipe();
  if (region.top >= 0 && region.top + region.height <= recipe.size().height && region.left >= 0 &&
      region.left + region.width <= recipe.size().width) {
    recipe.crop(region);
    return lazy->with(recipe).value();
  }
  const Tensor padded = cropped(tensor_of(image), region);
  return recipe.floating ? padded : lazy->replaced_by(padded).value();
}

Value resize(const Value& image, Size size, Filter filter) {
  if (size == size_of(image)) {
    return image;
  }
  const auto* lazy = image.object_if<LazyImage>();
  // The limit on a lazy image waits for its rendering, as a crop may yet shrink it.
  const auto [shorter, longer] = std::minmax(size.height, size.width);
  const bool plausible = shorter > 0 && std::cmp_less_equal(longer, limits().image_pixels);
  if (lazy != nullptr && lazy->dtype() == DType::uint8 && plausible) {
    const LazyImage base =
        lazy->recipe().can_resize() ? *lazy : lazy->replaced_by(tensor_of(image));
    Recipe recipe = base.recipe();
    filter.pillow = base.is_picture();
    recipe.resize(size, filter);
    return base.with(recipe).value();
  }
  check_size(image, size);
  const Tensor tensor = tensor_of(image);
  if (tensor.dtype() != DType::uint8 && tensor.dtype() != DType::float32) {
    throw TypeError("only uint8 and float32 images can be resized, not " + image.describe());
  }
  return resized(tensor, size, filter);
}

Value flip(const Value& image) {
  const auto* lazy = image.object_if<LazyImage>();
  if (lazy == nullptr) {
    return flipped(tensor_of(image));
  }
  Recipe recipe = lazy->recipe();
  recipe.flip();
  return lazy->with(recipe).value();
}

void check_channels(const Value& image, std::int64_t channels, std::size_t count) {
  if (count != 1 && count != static_cast<std::size_t>(channels)) {
    throw std::invalid_argument(fmt::format("Normalize has numbers for {} channels, but {} has {}",
                                            count, image.describe(), channels));
  }
}

}  // namespace

Size size_of(const Value& image) {
  if (const auto* lazy = image.object_if<LazyImage>()) {
    return lazy->recipe().size();
  }
  const Tensor tensor = tensor_of(image);
  return {tensor.size(-2), tensor.size(-1)};
}

Value placed(Value image, const Placement& placement) {
  if (placement.crop) {
    image = crop(image, *placement.crop);
  }
  if (placement.resize) {
    image = resize(image, *placement.resize, placement.filter);
  }
  return placement.flip ? flip(image) : std::move(image);
}

Value as_floats(Value image) {
  if (const auto* lazy = image.object_if<LazyImage>()) {
    Recipe recipe = lazy->recipe();
    recipe.floating = true;
    return lazy->with(recipe).value();
  }
  const Tensor tensor = tensor_of(image);
  return tensor.dtype() == DType::uint8 ? unit_floats(tensor) : std::move(image);
}

Value normalized(const Value& image, std::span<const float> mean,
                 std::span<const float> deviation) {
  const auto* lazy = image.object_if<LazyImage>();
  if (lazy != nullptr && lazy->dtype() == DType::float32 && !lazy->recipe().normalization) {
    check_channels(image, lazy->channels(), mean.size());
    check_channels(image, lazy->channels(), deviation.size());
    Recipe recipe = lazy->recipe();
    Normalization& constants = recipe.normalization.emplace();
    for (std::size_t channel = 0; channel < 3; ++channel) {
      constants.mean[channel] = mean[channel % mean.size()];
      constants.deviation[channel] = deviation[channel % deviation.size()];
    }
    return lazy->with(recipe).value();
  }
  const Tensor tensor = tensor_of(image);
  if (tensor.dtype() != DType::float32 || tensor.dim() < 3) {
    throw TypeError(fmt::format("Normalize needs float32 of shape [..., C, H, W], not {}{}",
                                image.describe(),
                                tensor.dtype() == DType::uint8 ? "; put ToTensor before it" : ""));
  }
  check_channels(image, tensor.size(-3), mean.size());
  check_channels(image, tensor.size(-3), deviation.size());
  return normalized(tensor, mean, deviation);
}

}  // namespace hr::image
