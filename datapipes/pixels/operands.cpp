#include "datapipes/pixels/operands.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/pixels/convert.h"

namespace hr::pixels {
namespace {

[[noreturn]] void refuse(const Tensor& image, std::string_view operation, std::string_view needed) {
  throw TypeError(fmt::format("{} needs {}, not {} of shape {}", operation, needed,
                              name_of(image.dtype()), to_string(image.shape())));
}

bool can_hold(DType dtype, double value) {
  if (is_float(dtype) || dtype == DType::boolean) {
    return true;
  }
  const bool is_signed = kind_of(dtype) == DTypeKind::signed_integer;
  const double end = std::ldexp(1.0, static_cast<int>(8 * item_size(dtype)) - (is_signed ? 1 : 0));
  return value >= (is_signed ? -end : 0) && value < end;
}

}  // namespace

bool is_spare(const Tensor& tensor) {
  if (tensor.impl().use_count() != 1 || tensor.storage().use_count() != 1 ||
      !tensor.owns_memory() || tensor.storage()->read_only() || tensor.impl()->autograd) {
    return false;
  }
  // Reading a count orders nothing. Changing it puts our writes after the earlier owners' reads.
  std::shared_ptr(tensor.impl()).reset();
  std::shared_ptr(tensor.storage()).reset();
  return true;
}

void check_planes(const Tensor& image, std::string_view operation) {
  if (image.dim() < 2 || kind_of(image.dtype()) == DTypeKind::complex) {
    refuse(image, operation, "real numbers of shape [..., H, W]");
  }
  if (!image.device().is_cpu()) {
    throw TypeError(fmt::format("{} needs an image in host memory", operation));
  }
}

void check_intensities(const Tensor& image, Rules rules, std::string_view operation) {
  check_planes(image, operation);
  if (image.dtype() != DType::uint8 && (rules == Rules::pillow || !is_float(image.dtype()))) {
    refuse(image, operation, rules == Rules::pillow ? "a uint8 image" : "a uint8 or float image");
  }
}

void check_result(image::Size size, std::string_view operation) {
  const std::uint64_t limit = limits().image_pixels;
  if (size.height <= 0 || size.width <= 0 ||
      std::cmp_greater(size.height, limit / static_cast<std::uint64_t>(size.width))) {
    throw DataError(
        fmt::format("{} would make an image of {} by {} pixels; there must be from 1 to the "
                    "limit, image_pixels, of {}",
                    operation, size.width, size.height, with_commas(limit)));
  }
}

void check_region(const Tensor& image, const image::Rect& region, std::string_view operation) {
  const auto [height, width] = size_of(image);
  if (std::min({region.top, region.left, region.height, region.width}) < 0 ||
      region.top > height - region.height || region.left > width - region.width) {
    throw std::invalid_argument(fmt::format(
        "{}: a region of {} by {} at ({}, {}) does not lie in an image of {} by {}", operation,
        region.width, region.height, region.left, region.top, width, height));
  }
}

double checked_factor(double factor, std::string_view operation) {
  if (!std::isfinite(factor) || factor < 0) {
    throw std::invalid_argument(
        fmt::format("{} needs a finite factor of 0 or more, not {}", operation, factor));
  }
  return std::min(factor, 1e30);
}

image::Size size_of(const Tensor& image) {
  return {image.size(-2), image.size(-1)};
}

std::size_t channels_of(const Tensor& image) {
  return image.dim() < 3 ? 1 : static_cast<std::size_t>(image.size(-3));
}

Tensor planes_like(const Tensor& image, image::Size size) {
  Dims shape = image.shape();
  shape[shape.size() - 2] = size.height;
  shape[shape.size() - 1] = size.width;
  return Tensor::empty(shape, image.dtype());
}

void check_fill(const Tensor& image, Fill fill, std::string_view operation) {
  if (fill.size() > 1 && fill.size() != channels_of(image) && image.numel() > 0) {
    throw std::invalid_argument(fmt::format("{} has a fill for {} channels, but the image has {}",
                                            operation, fill.size(), channels_of(image)));
  }
  for (const double value : fill) {
    if (!can_hold(image.dtype(), value)) {
      throw std::invalid_argument(fmt::format("{} has the fill {}, which {} cannot hold", operation,
                                              value, name_of(image.dtype())));
    }
  }
}

double fill_for(Fill fill, std::size_t index) {
  return fill.empty() ? 0 : fill[index % fill.size()];
}

std::array<std::byte, 8> element_of(double value, DType dtype) {
  alignas(double) std::array<std::byte, 8> element{};
  cast_elements(reinterpret_cast<const std::byte*>(&value), DType::float64, 1, dtype,
                element.data());
  return element;
}

Edit::Edit(Tensor image, Channels channels, Rules rules, std::string_view operation)
    : dtype_(image.dtype()), input_(std::move(image)) {
  check_intensities(input_, rules, operation);
  if (channels == Channels::one_or_three && channels_of(input_) != 1 && channels_of(input_) != 3) {
    refuse(input_, operation, "an image of 1 or 3 channels");
  }
  if (dtype_ != DType::uint8) {
    input_ = to_dtype(input_, DType::float32, false);
  }
  input_ = input_.contiguous();
  output_ = is_spare(input_) ? input_ : Tensor::empty(input_.shape(), input_.dtype());
}

Tensor Edit::result() const {
  return to_dtype(output_, dtype_, false);
}

Tensor Edit::unchanged() const {
  return to_dtype(input_, dtype_, false);
}

}  // namespace hr::pixels
