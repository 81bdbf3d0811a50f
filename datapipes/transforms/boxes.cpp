#include "datapipes/transforms/boxes.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "base/error.h"
#include "datapipes/pixels/convert.h"

namespace hr::image {
namespace {

using transforms::BoundingBoxFormat;
using transforms::BoxLayout;

Box to_corners(const Box& box, BoundingBoxFormat format) {
  if (format == BoundingBoxFormat::xyxy) {
    return box;
  }
  const double back = format == BoundingBoxFormat::cxcywh ? 0.5 : 0;
  const double left = box[0] - back * box[2];
  const double top = box[1] - back * box[3];
  return {left, top, left + box[2], top + box[3]};
}

Box from_corners(const Box& box, BoundingBoxFormat format) {
  if (format == BoundingBoxFormat::xyxy) {
    return box;
  }
  const double ahead = format == BoundingBoxFormat::cxcywh ? 0.5 : 0;
  const double width = box[2] - box[0];
  const double height = box[3] - box[1];
  return {box[0] + ahead * width, box[1] + ahead * height, width, height};
}

std::vector<Box> read(const Tensor& boxes) {
  const Tensor wide = pixels::to_dtype(boxes, DType::float64, false).contiguous();
  std::vector<Box> rows(static_cast<std::size_t>(boxes.size(0)));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::copy_n(wide.data<double>() + 4 * i, 4, rows[i].begin());
  }
  return rows;
}

template <class Change>
Tensor mapped(const Tensor& boxes, const Change& change) {
  const Tensor wide = Tensor::empty(boxes.shape(), DType::float64);
  auto* next = wide.data<double>();
  for (const Box& box : read(boxes)) {
    next = std::ranges::copy(change(box), next).out;
  }
  // torchvision truncates integers from float32, in which 2.9999999999 is 3.
  const bool wide_enough = boxes.dtype() == DType::float64;
  return wide_enough ? wide
                     : pixels::to_dtype(pixels::to_dtype(wide, DType::float32, false),
                                        boxes.dtype(), false);
}

/// x' = m[0] x + m[1] y + m[2], and y' = m[3] x + m[4] y + m[5].
using Matrix = std::array<double, 6>;

/// The upright box around the image of `corners`.
Box hull(const Box& corners, const Matrix& m) {
  Box result{HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
  for (const double x : {corners[0], corners[2]}) {
    for (const double y : {corners[1], corners[3]}) {
      const double across = m[0] * x + m[1] * y + m[2];
      const double down = m[3] * x + m[4] * y + m[5];
      result = {std::min(result[0], across), std::min(result[1], down), std::max(result[2], across),
                std::max(result[3], down)};
    }
  }
  return result;
}

Box clamped(Box corners, const BoxLayout& layout) {
  for (std::size_t i = 0; i < 4 && layout.clamping_mode != transforms::ClampingMode::none; ++i) {
    const std::int64_t edge = i % 2 == 0 ? layout.width : layout.height;
    corners[i] = std::clamp(corners[i], 0.0, static_cast<double>(edge));
  }
  return corners;
}

/// Shears, turns and scales about the centre, and then shifts.
Matrix matrix_of(const pixels::Affine& map, const BoxLayout& layout) {
  constexpr double kRadian = std::numbers::pi / 180;
  const double turn = map.angle * kRadian;
  const double slant = std::tan(map.shear[0] * kRadian);
  const double tilt = map.shear[1] * kRadian;
  const double xx = std::cos(turn - tilt) / std::cos(tilt);
  const double yx = std::sin(turn - tilt) / std::cos(tilt);
  Matrix m{xx, -xx * slant - std::sin(turn), 0, yx, std::cos(turn) - yx * slant, 0};
  for (double& entry : m) {
    entry *= map.scale;
  }
  const auto [x, y] = map.center.value_or(
      pixels::Point{static_cast<double>(layout.width) / 2, static_cast<double>(layout.height) / 2});
  m[2] = x + map.translate[0] - m[0] * x - m[1] * y;
  m[5] = y + map.translate[1] - m[3] * x - m[4] * y;
  return m;
}

Tensor warped(const Tensor& boxes, BoxLayout& layout, const edit::Warp& warp) {
  const auto* rotation = std::get_if<pixels::Rotation>(&warp.map);
  Matrix m = matrix_of(rotation != nullptr
                           ? pixels::Affine{.angle = -rotation->angle, .center = rotation->center}
                           : std::get<pixels::Affine>(warp.map),
                       layout);
  if (rotation != nullptr && rotation->expand) {
    const Box canvas =
        hull({0, 0, static_cast<double>(layout.width), static_cast<double>(layout.height)}, m);
    m[2] -= canvas[0];
    m[5] -= canvas[1];
    const Size size =
        pixels::rotated_size({layout.height, layout.width}, *rotation, pixels::Rules::torch);
    layout.height = size.height;
    layout.width = size.width;
  }
  return mapped(boxes, [&](const Box& box) {
    return from_corners(clamped(hull(to_corners(box, layout.format), m), layout), layout.format);
  });
}

Tensor cropped(const Tensor& boxes, BoxLayout& layout, const Rect& region) {
  if (region.height <= 0 || region.width <= 0) {
    throw DataError("a negative padding leaves nothing of the canvas of the bounding boxes");
  }
  layout.height = region.height;
  layout.width = region.width;
  return mapped(boxes, [&](const Box& box) {
    Box corners = to_corners(box, layout.format);
    for (std::size_t i = 0; i < 4; ++i) {
      corners[i] -= static_cast<double>(i % 2 == 0 ? region.left : region.top);
    }
    return from_corners(clamped(corners, layout), layout.format);
  });
}

Tensor resized(const Tensor& boxes, BoxLayout& layout, Size size) {
  const auto ratio = [](std::int64_t after, std::int64_t before) -> double {
    return static_cast<float>(static_cast<double>(after) / static_cast<double>(before));
  };
  const double across = ratio(size.width, layout.width);
  const double down = ratio(size.height, layout.height);
  layout.height = size.height;
  layout.width = size.width;
  return mapped(boxes, [&](const Box& box) {
    return Box{box[0] * across, box[1] * down, box[2] * across, box[3] * down};
  });
}

Tensor flipped(const Tensor& boxes, const BoxLayout& layout, bool vertically) {
  const std::size_t axis = vertically ? 1 : 0;
  const auto edge = static_cast<double>(vertically ? layout.height : layout.width);
  return mapped(boxes, [&](const Box& box) {
    const Box before = to_corners(box, layout.format);
    Box after = before;
    after[axis] = edge - before[axis + 2];
    after[axis + 2] = edge - before[axis];
    return from_corners(after, layout.format);
  });
}

}  // namespace

std::vector<Box> corners_of(const Tensor& boxes, const BoxLayout& layout) {
  return read(mapped(boxes, [&](const Box& box) { return to_corners(box, layout.format); }));
}

Tensor moved(const Tensor& boxes, BoxLayout& layout, const Edit& change) {
  if (const auto* crop = std::get_if<edit::Crop>(&change)) {
    return cropped(boxes, layout, crop->region);
  }
  if (const auto* resize = std::get_if<edit::Resize>(&change)) {
    return resized(boxes, layout, resize->size);
  }
  if (const auto* flip = std::get_if<edit::Flip>(&change)) {
    return flipped(boxes, layout, flip->vertically);
  }
  if (const auto* warp = std::get_if<edit::Warp>(&change)) {
    return warped(boxes, layout, *warp);
  }
  const auto* pad = std::get_if<edit::Pad>(&change);
  if (pad == nullptr) {
    return boxes;
  }
  if (pad->border != pixels::Border::constant) {
    throw std::invalid_argument("bounding boxes can only be padded in the mode 'constant'");
  }
  const auto [left, top, right, bottom] = pad->padding;
  return cropped(boxes, layout,
                 {-top, -left, layout.height + top + bottom, layout.width + left + right});
}

}  // namespace hr::image
