#include "datapipes/transforms/tensor_ops.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/cancellation.h"
#include "datapipes/transforms/recipe.h"

namespace hr::image {
namespace {

Tensor empty_like(const Tensor& image, Size size) {
  Dims shape = image.shape();
  shape[shape.size() - 2] = size.height;
  shape[shape.size() - 1] = size.width;
  return Tensor::empty(shape, image.dtype());
}

Tensor view_of(const Tensor& image, const Rect& region) {
  return image.narrow(-2, region.top, region.height).narrow(-1, region.left, region.width);
}

Tensor planes_of(const Tensor& image) {
  return image.dim() == 3 ? image : image.reshape({-1, image.size(-2), image.size(-1)});
}

void resize_bytes(const Tensor& planes, const Recipe& recipe, const Tensor& target) {
  for (std::int64_t first = 0; first < planes.size(0); first += 3) {
    const std::int64_t count = std::min<std::int64_t>(3, planes.size(0) - first);
    render(recipe, planes.narrow(0, first, count), target.narrow(0, first, count));
  }
}

/// Resizes the rows of `input`, each `length` floats long. Taps of weight zero are left out, so
/// that a NaN or an infinity spreads no further than the filter reaches.
void resize_float_rows(const float* input, std::size_t rows, std::size_t length, const Taps& taps,
                       float* output) {
  input += taps.source.start;
  for (std::size_t row = 0; row < rows; ++row, input += length) {
    for (std::size_t x = 0; x < taps.outputs(); ++x) {
      float sum = 0;
      for (std::size_t tap = 0; tap < taps.width; ++tap) {
        const auto weight = static_cast<float>(taps.weights[x * taps.width + tap]);
        sum += weight == 0 ? 0 : weight * input[taps.firsts[x] + tap];
      }
      *output++ = sum;
    }
  }
}

void resize_float_columns(const float* input, std::size_t length, const Taps& taps, float* output) {
  for (std::size_t y = 0; y < taps.outputs(); ++y, output += length) {
    std::fill_n(output, length, 0.0F);
    for (std::size_t tap = 0; tap < taps.width; ++tap) {
      const auto weight = static_cast<float>(taps.weights[y * taps.width + tap]);
      const float* row = input + (taps.firsts[y] + tap) * length;
      for (std::size_t x = 0; weight != 0 && x < length; ++x) {
        output[x] += weight * row[x];
      }
    }
  }
}

void resize_floats(const Tensor& planes, const Recipe& recipe, const Tensor& target) {
  Taps across;
  Taps down;
  across.assign(recipe.columns, recipe.filter);
  down.assign(recipe.rows, recipe.filter);
  const auto rows = static_cast<std::size_t>(down.source.length);
  std::vector<float> between(rows * across.outputs());
  for (std::int64_t index = 0; index < planes.size(0); ++index) {
    check_cancelled();
    const Tensor plane =
        planes.select(0, index).narrow(0, down.source.start, down.source.length).contiguous();
    resize_float_rows(plane.data<float>(), rows, static_cast<std::size_t>(plane.size(1)), across,
                      between.data());
    resize_float_columns(between.data(), across.outputs(), down,
                         target.select(0, index).data<float>());
  }
}

}  // namespace

Tensor cropped(const Tensor& image, const Rect& region) {
  Rect inside{std::max<std::int64_t>(region.top, 0), std::max<std::int64_t>(region.left, 0)};
  inside.height = std::min(region.top + region.height, image.size(-2)) - inside.top;
  inside.width = std::min(region.left + region.width, image.size(-1)) - inside.left;
  if (inside.height == region.height && inside.width == region.width) {
    return view_of(image, region);
  }
  Tensor padded = empty_like(image, {region.height, region.width});
  std::memset(padded.raw_data(), 0, padded.nbytes());
  const Rect place{inside.top - region.top, inside.left - region.left, inside.height, inside.width};
  view_of(padded, place).copy_(view_of(image, inside));
  return padded;
}

Tensor resized(const Tensor& image, Size size, const Filter& filter) {
  Recipe recipe = Recipe::identity({image.size(-2), image.size(-1)});
  recipe.resize(size, filter);
  Tensor result = empty_like(image, size);
  if (image.dtype() == DType::uint8) {
    resize_bytes(planes_of(image), recipe, planes_of(result));
  } else {
    resize_floats(planes_of(image), recipe, planes_of(result));
  }
  return result;
}

Tensor resized_like_pillow(const Tensor& image, Size size) {
  const Filter filter{.pillow = true};
  if (image.size(0) % 2 == 1 || size == Size{image.size(1), image.size(2)}) {
    return resized(image, size, filter);
  }
  const auto weigh = [](const Tensor& planes, const auto& weighed) {
    const std::int64_t count = planes.size(1) * planes.size(2);
    std::uint8_t* alpha = planes.data<std::uint8_t>() + (planes.size(0) - 1) * count;
    for (std::uint8_t* plane = planes.data<std::uint8_t>(); plane < alpha; plane += count) {
      std::transform(plane, plane + count, alpha, plane, weighed);
    }
  };
  const Tensor weighted = Tensor::empty(image.shape(), DType::uint8);
  weighted.copy_(image);
  weigh(weighted, [](int level, int alpha) { return (level * alpha + 127) / 255; });
  Tensor result = resized(weighted, size, filter);
  weigh(result, [](int level, int alpha) {
    return alpha == 0 ? level : std::min(255, 255 * level / alpha);
  });
  return result;
}

Tensor unit_floats(const Tensor& image) {
  const Tensor levels = image.contiguous();
  Tensor result = Tensor::empty(image.shape(), DType::float32);
  const std::uint8_t* input = levels.data<std::uint8_t>();
  std::transform(input, input + levels.numel(), result.data<float>(),
                 [](std::uint8_t level) { return static_cast<float>(level) / 255; });
  return result;
}

Tensor normalized(const Tensor& image, std::span<const float> mean,
                  std::span<const float> deviation) {
  const Tensor input = image.contiguous();
  Tensor result = Tensor::empty(image.shape(), DType::float32);
  const std::int64_t area = image.size(-2) * image.size(-1);
  for (std::int64_t plane = 0; plane < image.numel() / area; ++plane) {
    const float shift = mean[static_cast<std::size_t>(plane) % mean.size()];
    const float divisor = deviation[static_cast<std::size_t>(plane) % deviation.size()];
    const float* first = input.data<float>() + plane * area;
    std::transform(first, first + area, result.data<float>() + plane * area,
                   [=](float value) { return (value - shift) / divisor; });
  }
  return result;
}

}  // namespace hr::image
