/// Warps that copy the nearest pixel. Each row of the result is worked out once for all planes.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>
#include <vector>

#include "datapipes/pixels/convert.h"
#include "datapipes/pixels/operands.h"
#include "datapipes/pixels/warp_plan.h"

namespace hr::pixels {
namespace {

struct Pixel {
  std::int64_t x;
  std::int64_t y;
};

/// A row of the result: its pixels from `first` up to `end` come from `offsets` in a plane of the
/// source. The others lie outside it, since a straight line meets a rectangle only once.
struct Row {
  std::int64_t first = 0;
  std::int64_t end = 0;
  std::span<std::uint32_t> offsets;

  /// Whether the offsets are consecutive, as they are in a translation or a shear along x.
  bool straight = false;

  /// `locate(x)` gives the source's pixel, and neither of its coordinates turns back as x grows.
  /// `offset(x)` is where that pixel lies if it is inside, in arithmetic that fits a vector's
  /// lanes.
  template <class Locate, class Offset>
  void assign(const WarpPlan& plan, Locate locate, Offset offset) {
    const image::Size from = plan.from;
    const auto outside = [&](std::int64_t x) {
      const Pixel pixel = locate(static_cast<std::int32_t>(x));
      return pixel.x < 0 || pixel.x >= from.width || pixel.y < 0 || pixel.y >= from.height;
    };
    std::int64_t low = 0;
    std::int64_t high = plan.to.width;
    while (low < high && outside(low)) {
      ++low;
    }
    while (low < high && outside(high - 1)) {
      --high;
    }
    first = low;
    end = high;
    const auto stop = static_cast<std::int32_t>(high);
    const auto start = static_cast<std::int32_t>(low);
    const std::uint32_t shift =
        start < stop ? offset(start) - static_cast<std::uint32_t>(start) : 0;
    std::uint32_t* __restrict places = offsets.data();
    std::uint32_t strays = 0;
    for (std::int32_t x = start; x < stop; ++x) {
      const std::uint32_t place = offset(x);
      places[x] = place;
      strays |= place - static_cast<std::uint32_t>(x) - shift;
    }
    straight = start < stop && strays == 0;
  }
};

template <class T>
void copy_row(const T* plane, const Row& row, T fill, T* output) {
  const std::uint32_t* offsets = row.offsets.data();
  const std::int64_t end = row.end;
  std::fill_n(output, row.first, fill);
  if (row.straight) {
    std::copy_n(plane + offsets[row.first], end - row.first, output + row.first);
  } else {
#pragma GCC unroll 4
    for (std::int64_t x = row.first; x < end; ++x) {
      output[x] = plane[offsets[x]];
    }
  }
  std::fill(output + end, output + row.offsets.size(), fill);
}

/// The pixel that holds `place`, or one outside any image.
std::int64_t pixel_at(double place) {
  return place < 0 ? -1 : static_cast<std::int64_t>(std::min(place, 0x1p60));
}

/// The nearest whole number to `place`, and the even one of two. It is from -0.5 to kLongestEdge.
std::uint32_t rounded(float place) {
  return static_cast<std::uint32_t>(static_cast<std::int32_t>(place + 0x1.8p23F - 0x1.8p23F));
}

/// The pixel whose middle is nearest to `place`, or one outside any image.
std::int64_t pixel_near(float place) {
  return place < -0.5F || place > kLongestEdge ? -1 : std::int64_t{rounded(place)};
}

bool fits_fixed_point(const WarpPlan& plan) {
  const Matrix& m = plan.matrix;
  for (const double x : {0.0, static_cast<double>(plan.to.width)}) {
    for (const double y : {0.0, static_cast<double>(plan.to.height)}) {
      if (std::abs(x * m[0] + y * m[1] + m[2]) >= 32768 ||
          std::abs(x * m[3] + y * m[4] + m[5]) >= 32768) {
        return false;
      }
    }
  }
  return true;
}

// Each of these assigns `row` for every y in turn, and calls `write` with y.

template <class Write>
void torch_rows(const WarpPlan& plan, Row& row, const Write& write) {
  const auto width = static_cast<std::uint32_t>(plan.from.width);
  for (std::int64_t y = 0; y < plan.to.height; ++y) {
    const GridLine across(plan, 0, y);
    const GridLine down(plan, 1, y);
    row.assign(
        plan, [=](std::int32_t x) { return Pixel{pixel_near(across(x)), pixel_near(down(x))}; },
        [=](std::int32_t x) { return rounded(down(x)) * width + rounded(across(x)); });
    write(y);
  }
}

/// Pillow's usual way has 16 bits of fraction.
template <class Write>
void fixed_point_rows(const WarpPlan& plan, Row& row, const Write& write) {
  const Matrix& m = plan.matrix;
  const auto fixed = [](double value) {
    return static_cast<std::int64_t>(std::floor(value * 65536 + 0.5));
  };
  const auto width = static_cast<std::uint32_t>(plan.from.width);
  const Pixel right{fixed(m[0]), fixed(m[3])};
  const Pixel down{fixed(m[1]), fixed(m[4])};
  Pixel start{fixed(m[2] + m[0] / 2 + m[1] / 2), fixed(m[5] + m[3] / 2 + m[4] / 2)};
  for (std::int64_t y = 0; y < plan.to.height; ++y) {
    row.assign(
        plan,
        [=](std::int64_t x) {
          return Pixel{(start.x + x * right.x) >> 16, (start.y + x * right.y) >> 16};
        },
        [=](std::int32_t x) {
          const auto at = [x](std::int64_t first, std::int64_t step) {
            return (static_cast<std::uint32_t>(first) +
                    static_cast<std::uint32_t>(x) * static_cast<std::uint32_t>(step)) >>
                   16;
          };
          return at(start.y, right.y) * width + at(start.x, right.x);
        });
    write(y);
    start = {start.x + down.x, start.y + down.y};
  }
}

/// Where that would overflow, or the axes stay as they are, it adds up steps in doubles.
template <class Write>
void walked_rows(const WarpPlan& plan, Row& row, const Write& write) {
  const Matrix& m = plan.matrix;
  thread_local std::vector<Pixel> walk;
  walk.resize(row.offsets.size());
  const bool upright = m[1] == 0 && m[3] == 0;
  Point start{m[2] + m[1] / 2 + m[0] / 2, m[5] + m[4] / 2 + m[3] / 2};
  for (std::int64_t y = 0; y < plan.to.height; ++y) {
    if (y == 0 || !upright) {
      Point place = start;
      for (Pixel& pixel : walk) {
        pixel = {pixel_at(place[0]), pixel_at(place[1])};
        place = {place[0] + m[0], place[1] + m[3]};
      }
    }
    const auto locate = [pixels = walk.data(), upright, line = pixel_at(start[1])](std::int32_t x) {
      return Pixel{pixels[x].x, upright ? line : pixels[x].y};
    };
    row.assign(plan, locate, [=, width = plan.from.width](std::int32_t x) {
      return static_cast<std::uint32_t>(locate(x).y * width + locate(x).x);
    });
    write(y);
    start = {start[0] + m[1], start[1] + m[4]};
  }
}

}  // namespace

void warp_nearest(const Tensor& source, const WarpPlan& plan, const Tensor& target) {
  thread_local std::vector<std::uint32_t> offsets;
  thread_local std::vector<std::array<std::byte, 8>> fills;
  const DType dtype = source.dtype();
  offsets.resize(static_cast<std::size_t>(plan.to.width));
  fills.resize(std::max<std::size_t>(plan.fill.size(), 1));
  for (std::size_t i = 0; i < fills.size(); ++i) {
    const double value = fill_for(plan.fill, i);
    const bool rounds = plan.rules == Rules::torch && !is_float(dtype);
    fills[i] = element_of(rounds ? std::nearbyint(value) : value, dtype);
  }

  Row row{.offsets = offsets};
  const std::int64_t area = plan.from.height * plan.from.width;
  const std::int64_t planes = source.numel() / area;
  const std::byte* input = source.raw_data();
  std::byte* output = target.raw_data();
  const auto write = [&](std::int64_t y) {
    with_bits(dtype, [&](auto fill) {
      using T = decltype(fill);
      for (std::int64_t plane = 0; plane < planes; ++plane) {
        std::memcpy(&fill, fills[static_cast<std::size_t>(plane) % fills.size()].data(), sizeof(T));
        copy_row(reinterpret_cast<const T*>(input) + plane * area, row, fill,
                 reinterpret_cast<T*>(output) + (plane * plan.to.height + y) * plan.to.width);
      }
    });
  };
  if (plan.rules == Rules::torch) {
    torch_rows(plan, row, write);
  } else if ((plan.matrix[1] != 0 || plan.matrix[3] != 0) && fits_fixed_point(plan)) {
    fixed_point_rows(plan, row, write);
  } else {
    walked_rows(plan, row, write);
  }
}

}  // namespace hr::pixels
