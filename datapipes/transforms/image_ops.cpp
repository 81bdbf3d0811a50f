#include "datapipes/transforms/image_ops.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/pixels/borders.h"
#include "datapipes/pixels/convert.h"
#include "datapipes/transforms/lazy_image.h"
#include "datapipes/transforms/tensor_ops.h"

namespace hr::image {
namespace {

bool is_half(DType dtype) {
  return dtype == DType::float16 || dtype == DType::bfloat16;
}

void check_channels(const Value& image, std::int64_t channels, std::size_t count) {
  if (count != 1 && count != static_cast<std::size_t>(channels)) {
    throw std::invalid_argument(fmt::format("Normalize has numbers for {} channels, but {} has {}",
                                            count, image.describe(), channels));
  }
}

}  // namespace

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

DType dtype_of(const Value& image) {
  const auto* lazy = image.object_if<LazyImage>();
  return lazy != nullptr ? lazy->dtype() : tensor_of(image).dtype();
}

Size size_of(const Value& image) {
  if (const auto* lazy = image.object_if<LazyImage>()) {
    return lazy->recipe().size();
  }
  const Tensor tensor = tensor_of(image);
  return {tensor.size(-2), tensor.size(-1)};
}

Value cropped_image(const Value& image, const Rect& region) {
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

Value resized_image(const Value& image, Size size, const Filter& filter) {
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
    recipe.resize(size, filter);
    return base.with(recipe).value();
  }
  check_size(image, size);
  const Tensor tensor = tensor_of(image);
  if (is_half(tensor.dtype())) {
    const Tensor wide = resized(pixels::to_dtype(tensor, DType::float32, false), size, filter);
    return pixels::to_dtype(wide, tensor.dtype(), false);
  }
  if (tensor.dtype() != DType::uint8 && tensor.dtype() != DType::float32) {
    throw TypeError("only images of uint8, or of floats up to 32 bits, can be resized, not " +
                    image.describe());
  }
  return resized(tensor, size, filter);
}

Value flipped_image(const Value& image, bool vertically) {
  const auto* lazy = image.object_if<LazyImage>();
  if (lazy == nullptr) {
    return vertically ? pixels::flip_vertically(tensor_of(image))
                      : pixels::flip_horizontally(tensor_of(image));
  }
  Recipe recipe = lazy->recipe();
  if (vertically) {
    recipe.flip_vertically();
  } else {
    recipe.flip();
  }
  return lazy->with(recipe).value();
}

Value converted(Value image, DType dtype, Scaling scaling) {
  const auto* lazy = image.object_if<LazyImage>();
  if (lazy != nullptr && lazy->dtype() == dtype) {
    return image;
  }
  if (lazy != nullptr && !is_half(lazy->dtype()) && (dtype == DType::float32 || is_half(dtype))) {
    Recipe recipe = lazy->recipe();
    recipe.scaling = recipe.floating ? recipe.scaling : scaling;
    recipe.floating = true;
    recipe.float_type = dtype;
    return lazy->with(recipe).value();
  }
  const Tensor tensor = lowered(std::move(image)).as_tensor();
  if (scaling == Scaling::divide && tensor.dtype() == DType::uint8 && dtype == DType::float32) {
    return unit_floats(tensor);
  }
  return pixels::to_dtype(tensor, dtype, scaling != Scaling::none);
}

Value normalized(const Value& image, std::span<const float> mean,
                 std::span<const float> deviation) {
  const auto* lazy = image.object_if<LazyImage>();
  if (lazy != nullptr && lazy->dtype() != DType::uint8 && !lazy->recipe().normalization) {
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
  if ((tensor.dtype() != DType::float32 && !is_half(tensor.dtype())) || tensor.dim() < 3) {
    throw TypeError(fmt::format(
        "Normalize needs floats of up to 32 bits and shape [..., C, H, W], not {}{}",
        image.describe(), tensor.dtype() == DType::uint8 ? "; put ToTensor before it" : ""));
  }
  check_channels(image, tensor.size(-3), mean.size());
  check_channels(image, tensor.size(-3), deviation.size());
  const Tensor wide = normalized(pixels::to_dtype(tensor, DType::float32, false), mean, deviation);
  return pixels::to_dtype(wide, tensor.dtype(), false);
}

}  // namespace hr::image
