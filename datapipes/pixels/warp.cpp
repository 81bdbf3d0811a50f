#include "datapipes/pixels/warp.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/pixels/convert.h"
#include "datapipes/pixels/operands.h"
#include "datapipes/pixels/warp_plan.h"
#include "tensor_engine/core/strided_copy.h"

namespace hr::pixels {
namespace {

double radians(double degrees) {
  return degrees * (std::numbers::pi / 180);
}

Point middle_of(image::Size size) {
  return {static_cast<double>(size.width) / 2, static_cast<double>(size.height) / 2};
}

/// The centre of a map, counted as the matrix of `rules` counts.
Point pivot_of(const std::optional<Point>& center, image::Size size, Rules rules) {
  const Point middle = middle_of(size);
  const Point pivot = center.value_or(middle);
  return rules == Rules::pillow ? pivot : Point{pivot[0] - middle[0], pivot[1] - middle[1]};
}

/// Bounds the entries, so that no coordinate overflows a float.
void check_matrix(const Matrix& matrix, const char* operation) {
  if (!std::ranges::all_of(matrix, [](double entry) { return std::abs(entry) < 1e15; })) {
    throw std::invalid_argument(fmt::format(
        "{} needs finite numbers that neither collapse the image nor move it without bound",
        operation));
  }
}

/// Undoes a shear, then a scaling and a rotation about `pivot`, then a translation.
Matrix inverse_of(const Affine& map, Point pivot) {
  const double turn = radians(map.angle);
  const double lean_y = radians(map.shear[1]);
  const double slant = std::tan(radians(map.shear[0]));
  // Where the unit vectors go. They span an area of 1, so the inverse needs no determinant.
  const Point right{std::cos(turn - lean_y) / std::cos(lean_y),
                    std::sin(turn - lean_y) / std::cos(lean_y)};
  const Point down{-(right[0] * slant + std::sin(turn)), std::cos(turn) - right[1] * slant};
  Matrix matrix{down[1] / map.scale,   -down[0] / map.scale, 0,
                -right[1] / map.scale, right[0] / map.scale, 0};
  const Point moved{pivot[0] + map.translate[0], pivot[1] + map.translate[1]};
  matrix[2] = pivot[0] - matrix[0] * moved[0] - matrix[1] * moved[1];
  matrix[5] = pivot[1] - matrix[3] * moved[0] - matrix[4] * moved[1];
  return matrix;
}

/// From 0 up to 360.
double angle_of(const Rotation& rotation) {
  const double angle = std::fmod(rotation.angle, 360);
  return angle < 0 ? angle + 360 : angle;
}

/// How many quarter turns `rotation` is, if it only moves pixels.
std::optional<int> quarter_turns(image::Size size, const Rotation& rotation) {
  const double angle = angle_of(rotation);
  const bool fits = rotation.expand || size.height == size.width;
  if (!rotation.center && (angle == 0 || angle == 180 || (fits && (angle == 90 || angle == 270)))) {
    return static_cast<int>(angle) / 90;
  }
  return std::nullopt;
}

image::Size turned_size(image::Size size, int quarters) {
  return quarters % 2 == 0 ? size : image::Size{size.width, size.height};
}

Tensor turned(const Tensor& image, int quarters) {
  Tensor result = planes_like(image, turned_size(size_of(image), quarters));
  if (result.numel() == 0) {
    return result;
  }
  Dims steps = image.strides();
  std::int64_t& down = steps[steps.size() - 2];
  std::int64_t& across = steps[steps.size() - 1];
  const Tensor corner = image.select(-2, quarters >= 2 ? -1 : 0).select(-1, quarters <= 2 ? -1 : 0);
  down *= quarters >= 2 ? -1 : 1;
  across *= quarters <= 2 ? -1 : 1;
  if (quarters != 2) {
    std::swap(down, across);
  }
  strided_copy(result.raw_data(), result.strides(), corner.raw_data(), steps, result.shape(),
               item_size(image.dtype()));
  return result;
}

/// Python's `round(value, 15)`, with which Pillow makes right angles exact.
double tidied(double value) {
  std::array<char, 32> digits{};
  const auto written = std::to_chars(digits.data(), digits.data() + digits.size(), value,
                                     std::chars_format::fixed, 15);
  std::from_chars(digits.data(), written.ptr, value);
  return value;
}

/// The least and the greatest coordinate on `axis` of the corners of a rectangle under `matrix`.
template <class T>
std::array<T, 2> bounds_of(const Matrix& matrix, std::size_t axis, Point first, Point last) {
  std::array<T, 2> bounds{std::numeric_limits<T>::max(), std::numeric_limits<T>::lowest()};
  for (const double x : {first[0], last[0]}) {
    for (const double y : {first[1], last[1]}) {
      const T place = static_cast<T>(matrix[3 * axis]) * static_cast<T>(x) +
                      static_cast<T>(matrix[3 * axis + 1]) * static_cast<T>(y) +
                      static_cast<T>(matrix[3 * axis + 2]);
      bounds = {std::min(bounds[0], place), std::max(bounds[1], place)};
    }
  }
  return bounds;
}

WarpPlan pillow_rotation(image::Size size, const Rotation& rotation) {
  const double turn = -radians(angle_of(rotation));
  const double cosine = tidied(std::cos(turn));
  const double sine = tidied(std::sin(turn));
  Matrix matrix{cosine, sine, 0, -sine, cosine, 0};
  const auto move_origin = [&](double x, double y) {
    matrix[2] += cosine * x + sine * y;
    matrix[5] += -sine * x + cosine * y;
  };
  const Point pivot = pivot_of(rotation.center, size, Rules::pillow);
  matrix[2] = pivot[0];
  matrix[5] = pivot[1];
  move_origin(-pivot[0], -pivot[1]);
  check_matrix(matrix, "rotate");
  image::Size to = size;
  if (rotation.expand) {
    const Point far{static_cast<double>(size.width), static_cast<double>(size.height)};
    const auto extent = [&](std::size_t axis) {
      const auto [low, high] = bounds_of<double>(matrix, axis, {0, 0}, far);
      return static_cast<std::int64_t>(std::ceil(high) - std::floor(low));
    };
    to = {extent(1), extent(0)};
    move_origin(static_cast<double>(size.width - to.width) / 2,
                static_cast<double>(size.height - to.height) / 2);
  }
  return {matrix, size, to, Rules::pillow};
}

WarpPlan torch_rotation(image::Size size, const Rotation& rotation) {
  const Matrix matrix =
      inverse_of({.angle = -angle_of(rotation)}, pivot_of(rotation.center, size, Rules::torch));
  check_matrix(matrix, "rotate");
  const Point half = middle_of(size);
  const auto extent = [&](std::size_t axis) {
    const auto [low, high] = bounds_of<float>(matrix, axis, {-half[0], -half[1]}, half);
    // Cut to four decimals, so that a rounding error adds no row.
    const auto cut = [&](float place) {
      return std::trunc((place + static_cast<float>(half[axis])) * 1e4F) * 1e-4F;
    };
    return static_cast<std::int64_t>(std::ceil(cut(high)) - std::floor(cut(low)));
  };
  return {matrix, size, rotation.expand ? image::Size{extent(1), extent(0)} : size, Rules::torch};
}

WarpPlan rotation_plan(image::Size size, const Rotation& rotation, Rules rules) {
  return rules == Rules::pillow ? pillow_rotation(size, rotation) : torch_rotation(size, rotation);
}

void check_operands(const Tensor& image, Sampling sampling, Fill fill, Rules rules,
                    const char* operation) {
  if (sampling == Sampling::nearest) {
    check_planes(image, operation);
  } else {
    check_intensities(image, rules, operation);
  }
  check_fill(image, fill, operation);
}

Tensor warped(const Tensor& image, const WarpPlan& plan, Sampling sampling) {
  if (image.numel() == 0) {
    return planes_like(image, plan.to);
  }
  for (const auto [height, width] : {plan.from, plan.to}) {
    if (std::max(height, width) > kLongestEdge || height * width > kLargestArea) {
      throw DataError(fmt::format(
          "cannot warp an image of {} by {} pixels: the most is {} along an edge, and {} in all",
          width, height, with_commas(kLongestEdge), with_commas(kLargestArea)));
    }
  }
  if (sampling == Sampling::nearest) {
    Tensor result = planes_like(image, plan.to);
    warp_nearest(image.contiguous(), plan, result);
    return result;
  }
  const DType working = image.dtype() == DType::uint8 ? DType::uint8 : DType::float32;
  const Tensor source = to_dtype(image, working, false).contiguous();
  const Tensor result = planes_like(source, plan.to);
  warp_smooth(source, plan, sampling, result);
  return to_dtype(result, image.dtype(), false);
}

}  // namespace

Tensor affine(const Tensor& image, const Affine& map, Sampling sampling, Fill fill, Rules rules) {
  check_operands(image, sampling, fill, rules, "affine");
  if (!(map.scale > 0)) {
    throw std::invalid_argument(fmt::format("affine needs a positive scale, not {}", map.scale));
  }
  const image::Size size = size_of(image);
  const Matrix matrix = inverse_of(map, pivot_of(map.center, size, rules));
  check_matrix(matrix, "affine");
  return warped(image, {matrix, size, size, rules, fill}, sampling);
}

Tensor rotate(const Tensor& image, const Rotation& rotation, Sampling sampling, Fill fill,
              Rules rules) {
  check_operands(image, sampling, fill, rules, "rotate");
  const image::Size size = size_of(image);
  if (const std::optional<int> quarters = quarter_turns(size, rotation)) {
    return *quarters == 0 ? image : turned(image, *quarters);
  }
  check_result(size, "rotate");
  WarpPlan plan = rotation_plan(size, rotation, rules);
  check_result(plan.to, "rotate");
  plan.fill = fill;
  return warped(image, plan, sampling);
}

image::Size rotated_size(image::Size size, const Rotation& rotation, Rules rules) {
  const std::optional<int> quarters = quarter_turns(size, rotation);
  return quarters ? turned_size(size, *quarters) : rotation_plan(size, rotation, rules).to;
}

}  // namespace hr::pixels
