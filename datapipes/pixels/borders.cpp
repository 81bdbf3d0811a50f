#include "datapipes/pixels/borders.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "datapipes/pixels/convert.h"
#include "datapipes/pixels/operands.h"
#include "tensor_engine/core/strided_copy.h"

namespace hr::pixels {
namespace {

Tensor region_of(const Tensor& image, const image::Rect& region) {
  return image.narrow(-2, region.top, region.height).narrow(-1, region.left, region.width);
}

/// Sets `region` in each plane of the contiguous `image`.
void fill_region(const Tensor& image, const image::Rect& region, Fill fill) {
  if (image.numel() == 0 || region.height == 0 || region.width == 0) {
    return;
  }
  const image::Size size = size_of(image);
  const std::int64_t area = size.height * size.width;
  with_bits(image.dtype(), [&](auto bits) {
    auto* planes = reinterpret_cast<decltype(bits)*>(image.raw_data());
    for (std::int64_t plane = 0; plane < image.numel() / area; ++plane) {
      const double value = fill_for(fill, static_cast<std::size_t>(plane));
      std::memcpy(&bits, element_of(value, image.dtype()).data(), sizeof(bits));
      for (std::int64_t y = region.top; y < region.top + region.height; ++y) {
        std::fill_n(planes + plane * area + y * size.width + region.left, region.width, bits);
      }
    }
  });
}

/// Which of `length` pixels stands at `index`, which may lie outside them.
std::int64_t source_of(std::int64_t index, std::int64_t length, Border border) {
  if (border == Border::edge || length == 1) {
    return std::clamp<std::int64_t>(index, 0, length - 1);
  }
  const std::int64_t repeated = border == Border::symmetric ? 1 : 0;
  const std::int64_t period = 2 * (length - 1 + repeated);
  const std::int64_t phase = (index % period + period) % period;
  return phase < length ? phase : period - repeated - phase;
}

/// Continues the pixels of `inside` over the rest of a plane.
template <class T>
void extend(T* plane, image::Size size, const image::Rect& inside, Border border) {
  T* corner = plane + inside.top * size.width + inside.left;
  for (std::int64_t x = -inside.left; x < size.width - inside.left; ++x) {
    if (x < 0 || x >= inside.width) {
      const std::int64_t from = source_of(x, inside.width, border);
      for (std::int64_t y = 0; y < inside.height; ++y) {
        corner[y * size.width + x] = corner[y * size.width + from];
      }
    }
  }
  T* top = plane + inside.top * size.width;
  for (std::int64_t y = -inside.top; y < size.height - inside.top; ++y) {
    if (y < 0 || y >= inside.height) {
      std::copy_n(top + source_of(y, inside.height, border) * size.width, size.width,
                  top + y * size.width);
    }
  }
}

Tensor mirrored(const Tensor& image, std::int64_t dim) {
  check_planes(image, "flip");
  Tensor result = Tensor::empty(image.shape(), image.dtype());
  if (image.numel() > 0) {
    Dims backwards = image.strides();
    backwards[static_cast<std::size_t>(image.dim() + dim)] *= -1;
    strided_copy(result.raw_data(), result.strides(), image.select(dim, -1).raw_data(), backwards,
                 image.shape(), item_size(image.dtype()));
  }
  return result;
}

/// The pixels of `image`, contiguous, in memory that may be written.
Tensor writable(Tensor image) {
  if (image.is_contiguous() && is_spare(image)) {
    return image;
  }
  Tensor copy = Tensor::empty(image.shape(), image.dtype());
  copy.copy_(image);
  return copy;
}

}  // namespace

Tensor pad(const Tensor& image, const Padding& padding, Border border, Fill fill) {
  check_planes(image, "pad");
  // Far past any limit, yet safe to add up.
  constexpr std::int64_t kMost = std::int64_t{1} << 60;
  const auto added = [=](std::int64_t side) { return std::clamp<std::int64_t>(side, 0, kMost); };
  const auto cut = [=](std::int64_t side) { return -std::clamp<std::int64_t>(side, -kMost, 0); };
  const image::Rect kept{cut(padding.top), cut(padding.left),
                         image.size(-2) - cut(padding.top) - cut(padding.bottom),
                         image.size(-1) - cut(padding.left) - cut(padding.right)};
  check_result({kept.height, kept.width}, "pad");
  const image::Rect inside{added(padding.top), added(padding.left), kept.height, kept.width};
  const image::Size size{inside.top + kept.height + added(padding.bottom),
                         inside.left + kept.width + added(padding.right)};
  check_result(size, "pad");
  Tensor result = planes_like(image, size);
  if (result.numel() == 0) {
    return result;
  }
  region_of(result, inside).copy_(region_of(image, kept));
  if (border == Border::constant) {
    check_fill(image, fill, "pad");
    const std::int64_t bottom = inside.top + inside.height;
    const std::int64_t right = inside.left + inside.width;
    fill_region(result, {0, 0, inside.top, size.width}, fill);
    fill_region(result, {inside.top, 0, inside.height, inside.left}, fill);
    fill_region(result, {inside.top, right, inside.height, size.width - right}, fill);
    fill_region(result, {bottom, 0, size.height - bottom, size.width}, fill);
    return result;
  }
  with_bits(image.dtype(), [&](auto bits) {
    auto* planes = reinterpret_cast<decltype(bits)*>(result.raw_data());
    for (std::int64_t start = 0; start < result.numel(); start += size.height * size.width) {
      extend(planes + start, size, inside, border);
    }
  });
  return result;
}

Tensor flip_horizontally(const Tensor& image) {
  return mirrored(image, -1);
}

Tensor flip_vertically(const Tensor& image) {
  return mirrored(image, -2);
}

Tensor erase(Tensor image, const image::Rect& region, Fill fill) {
  check_planes(image, "erase");
  check_region(image, region, "erase");
  check_fill(image, fill, "erase");
  Tensor result = writable(std::move(image));
  fill_region(result, region, fill);
  return result;
}

Tensor erase(Tensor image, const image::Rect& region, const Tensor& values) {
  check_planes(image, "erase");
  check_region(image, region, "erase");
  const Dims needed{static_cast<std::int64_t>(channels_of(image)), region.height, region.width};
  if (values.shape() != needed) {
    throw std::invalid_argument(fmt::format("erase needs values of shape {}, not {}",
                                            to_string(needed), to_string(values.shape())));
  }
  if (image.numel() == 0 || values.numel() == 0) {
    return image;
  }
  Tensor result = writable(std::move(image));
  const Tensor patch = to_dtype(values, result.dtype(), false);
  const Tensor images = result.reshape({-1, needed[0], result.size(-2), result.size(-1)});
  for (std::int64_t index = 0; index < images.size(0); ++index) {
    region_of(images.select(0, index), region).copy_(patch);
  }
  return result;
}

}  // namespace hr::pixels
