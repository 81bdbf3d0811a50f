/// Bilinear and bicubic warps. Up to three planes are packed into pixels of four elements, so that
/// one load brings all channels of a neighbour, each into a lane.
#include <algorithm>
#include <array>
#include <iterator>
#include <type_traits>

#include "base/cancellation.h"
#include "datapipes/codecs/scratch.h"
#include "datapipes/pixels/operands.h"
#include "datapipes/pixels/targets.h"
#include "datapipes/pixels/warp_plan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "datapipes/pixels/warp_smooth.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hr::pixels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Packed pixels with a margin around them, which spares the loops every test of an edge. By
/// PyTorch's rules the margin is zero, and by Pillow's it repeats the edge. The fourth element is
/// 1 inside the image, and so comes out as the share of a result that the image covers.
template <class T>
class Packed {
 public:
  static constexpr std::int64_t kMargin = 4;

  Packed(const std::array<const T*, 3>& planes, const WarpPlan& plan, image::Scratch& scratch)
      : pitch_(4 * (plan.from.width + 2 * kMargin)) {
    const auto [height, width] = plan.from;
    const auto size = static_cast<std::size_t>((height + 2 * kMargin) * pitch_);
    corner_ = reinterpret_cast<T*>(scratch.reserve(size * sizeof(T))) + kMargin * (pitch_ + 4);
    const bool repeats = plan.rules == Rules::pillow;
    const auto extend = [=](const T* edge, std::int64_t count, T* margin) HWY_ATTR {
      repeats ? std::copy_n(edge, count, margin) : std::fill_n(margin, count, T{0});
    };
    for (std::int64_t y = 0; y < height; ++y) {
      pack(planes[0] + y * width, planes[1] + y * width, planes[2] + y * width, width, at(0, y));
      for (std::int64_t i = 1; i <= kMargin; ++i) {
        extend(at(0, y), 4, at(-i, y));
        extend(at(width - 1, y), 4, at(width - 1 + i, y));
      }
    }
    for (std::int64_t i = 1; i <= kMargin; ++i) {
      extend(at(-kMargin, 0), pitch_, at(-kMargin, -i));
      extend(at(-kMargin, height - 1), pitch_, at(-kMargin, height - 1 + i));
    }
  }

  T* at(std::int64_t x, std::int64_t y) const { return corner_ + y * pitch_ + 4 * x; }
  std::int64_t pitch() const { return pitch_; }

 private:
  static void pack(const T* red, const T* green, const T* blue, std::int64_t width, T* pixels) {
    const hn::CappedTag<T, 16 / sizeof(T)> tag;
    const auto lanes = static_cast<std::int64_t>(hn::Lanes(tag));
    std::int64_t x = 0;
    for (; x + lanes <= width; x += lanes) {
      hn::StoreInterleaved4(hn::LoadU(tag, red + x), hn::LoadU(tag, green + x),
                            hn::LoadU(tag, blue + x), hn::Set(tag, 1), tag, pixels + 4 * x);
    }
    for (; x < width; ++x) {
      std::ranges::copy(std::array<T, 4>{red[x], green[x], blue[x], 1}, pixels + 4 * x);
    }
  }

  std::int64_t pitch_;
  T* corner_;
};

/// Pillow's results are cut to whole levels, so that the last bit of a double can show.
using DoubleTag = hn::CappedTag<double, 4>;
using Doubles = hn::Vec<DoubleTag>;
using FloatTag = hn::CappedTag<float, 4>;
using Floats = hn::Vec<FloatTag>;

template <class Tag>
HWY_INLINE auto load_levels(Tag /*tag*/, const std::uint8_t* pixel) {
  return hn::PromoteTo(hn::Rebind<std::int32_t, Tag>(),
                       hn::LoadU(hn::Rebind<std::uint8_t, Tag>(), pixel));
}

template <class V>
HWY_INLINE Doubles as_doubles(V values) {
  if constexpr (std::is_same_v<V, Doubles>) {
    return values;
  } else {
    return hn::PromoteTo(DoubleTag(), values);
  }
}

/// The value at `part` of the way between two neighbours, of those that `value(i)` gives.
template <bool kCubic, class Value>
HWY_INLINE Doubles pillow_between(Value value, Doubles part) {
  const auto left = value(0);
  const auto right = value(1);
  if constexpr (kCubic) {
    const auto before = value(-1);
    const auto after = value(2);
    const auto fall = before - left;
    const Doubles cubic = as_doubles(left - before - right + after);
    const Doubles square = as_doubles(fall + fall + right - after);
    return as_doubles(left) + part * (as_doubles(right - before) + part * (square + part * cubic));
  } else {
    return as_doubles(left) + as_doubles(right - left) * part;
  }
}

/// Where a stretch of a row reads along one axis: the pixel before each place, or kOutside, and how
/// far past that the place is. Working these out apart from the sums shortens the chain of
/// operations that each pixel waits for.
template <class Real>
struct Places {
  static constexpr std::size_t kCount = 64;
  std::array<std::int32_t, kCount> before;
  std::array<Real, kCount> part;
};

constexpr std::int32_t kOutside = -100;

HWY_INLINE void assign(Places<double>& places, const WarpPlan& plan, std::size_t axis,
                       std::int64_t x, std::int64_t y) {
  const DoubleTag tag;
  const hn::Rebind<std::int32_t, DoubleTag> ints;
  const Doubles slope = hn::Set(tag, plan.matrix[3 * axis]);
  const Doubles of_row = hn::Set(tag, plan.matrix[3 * axis + 1] * (static_cast<double>(y) + 0.5));
  const Doubles shift = hn::Set(tag, plan.matrix[3 * axis + 2]);
  const Doubles end =
      hn::Set(tag, static_cast<double>(axis == 0 ? plan.from.width : plan.from.height));
  Doubles column = hn::Iota(tag, static_cast<double>(x) + 0.5);
  for (std::size_t i = 0; i < places.part.size(); i += hn::Lanes(tag)) {
    const Doubles place = slope * column + of_row + shift;
    const Doubles centred = place - hn::Set(tag, 0.5);
    const Doubles before = hn::Floor(centred);
    const auto inside = hn::And(place >= hn::Zero(tag), place < end);
    hn::StoreU(hn::DemoteTo(ints, hn::IfThenElse(inside, before, hn::Set(tag, kOutside))), ints,
               &places.before[i]);
    hn::StoreU(centred - before, tag, &places.part[i]);
    column = column + hn::Set(tag, static_cast<double>(hn::Lanes(tag)));
  }
}

/// Writes four integers for each pixel of row `y`.
template <bool kCubic>
void pillow_row(const Packed<std::uint8_t> source, const WarpPlan& plan, std::int64_t y,
                const std::array<std::int32_t, 4> fill, std::int32_t* output) {
  Places<double> across;
  Places<double> down;
  for (std::int64_t first = 0; first < plan.to.width; first += std::ssize(across.part)) {
    assign(across, plan, 0, first, y);
    assign(down, plan, 1, first, y);
    const auto count =
        std::min(across.part.size(), static_cast<std::size_t>(plan.to.width - first));
    for (std::size_t x = 0; x < count; ++x, output += 4) {
      if (across.before[x] == kOutside || down.before[x] == kOutside) {
        std::ranges::copy(fill, output);
        continue;
      }
      const Doubles part_across = hn::Set(DoubleTag(), across.part[x]);
      const Doubles part_down = hn::Set(DoubleTag(), down.part[x]);
      const std::uint8_t* pixel = source.at(across.before[x], down.before[x]);
      for (std::size_t lane = 0; lane < 4; lane += hn::MaxLanes(DoubleTag())) {
        const auto line = [&](std::int64_t i) HWY_ATTR {
          const std::uint8_t* start = pixel + lane + i * source.pitch();
          return pillow_between<kCubic>(
              [=](std::int64_t j) HWY_ATTR { return load_levels(DoubleTag(), start + 4 * j); },
              part_across);
        };
        const hn::Rebind<std::int32_t, DoubleTag> ints;
        hn::StoreU(hn::DemoteTo(ints, pillow_between<kCubic>(line, part_down)), ints,
                   output + lane);
      }
    }
  }
}

HWY_INLINE Floats load_floats(const float* pixel) {
  return hn::LoadU(FloatTag(), pixel);
}

HWY_INLINE Floats load_floats(const std::uint8_t* pixel) {
  return hn::ConvertTo(FloatTag(), load_levels(FloatTag(), pixel));
}

/// The weights of the neighbours of a place that is `part` of the way between two of them.
template <bool kCubic>
HWY_INLINE auto torch_weights(float part) {
  if constexpr (kCubic) {
    const auto near = [](float x) { return (1.25F * x - 2.25F) * x * x + 1; };
    const auto far = [](float x) { return ((3.75F - 0.75F * x) * x - 6) * x + 3; };
    return std::array{far(part + 1), near(part), near(1 - part), far(2 - part)};
  } else {
    return std::array{1 - part, part};
  }
}

/// A filter of this `reach` sees the image from that far outside it.
HWY_INLINE void assign(Places<float>& places, const GridLine line, std::int64_t length,
                       std::int64_t reach, std::int64_t x) {
  for (std::int32_t i = 0; i < std::ssize(places.part); ++i) {
    places.part[static_cast<std::size_t>(i)] = line(static_cast<std::int32_t>(x) + i);
  }
  const hn::CappedTag<float, 8> tag;
  const hn::RebindToSigned<decltype(tag)> ints;
  for (std::size_t i = 0; i < places.part.size(); i += hn::Lanes(tag)) {
    const auto place = hn::LoadU(tag, &places.part[i]);
    const auto before = hn::Floor(place);
    const auto inside = hn::And(before >= hn::Set(tag, static_cast<float>(-reach)),
                                before < hn::Set(tag, static_cast<float>(length + reach - 1)));
    hn::StoreU(hn::ConvertTo(ints, hn::IfThenElse(inside, before, hn::Set(tag, kOutside))), ints,
               &places.before[i]);
    hn::StoreU(place - before, tag, &places.part[i]);
  }
}

/// Writes four floats for each pixel of row `y`.
template <bool kCubic, class T>
void torch_row(const Packed<T> source, const WarpPlan& plan, std::int64_t y, float* output) {
  constexpr std::int64_t kReach = kCubic ? 2 : 1;
  Places<float> across;
  Places<float> down;
  for (std::int64_t first = 0; first < plan.to.width; first += std::ssize(across.part)) {
    assign(across, GridLine(plan, 0, y), plan.from.width, kReach, first);
    assign(down, GridLine(plan, 1, y), plan.from.height, kReach, first);
    const auto count =
        std::min(across.part.size(), static_cast<std::size_t>(plan.to.width - first));
    for (std::size_t x = 0; x < count; ++x, output += 4) {
      if (across.before[x] == kOutside || down.before[x] == kOutside) {
        std::fill_n(output, 4, 0.0F);
        continue;
      }
      const auto columns = torch_weights<kCubic>(across.part[x]);
      const auto rows = torch_weights<kCubic>(down.part[x]);
      const T* corner = source.at(across.before[x] + 1 - kReach, down.before[x] + 1 - kReach);
      for (std::size_t lane = 0; lane < 4; lane += hn::MaxLanes(FloatTag())) {
        Floats sum = hn::Zero(FloatTag());
        const T* line = corner + lane;
        for (std::size_t i = 0; i < rows.size(); ++i, line += source.pitch()) {
          for (std::size_t j = 0; j < columns.size(); ++j) {
            sum = sum + load_floats(line + 4 * j) * hn::Set(FloatTag(), rows[i] * columns[j]);
          }
        }
        hn::StoreU(sum, FloatTag(), output + lane);
      }
    }
  }
}

/// Takes one channel out of a row of `pillow_row`'s.
void unpack(const std::int32_t* __restrict pixels, std::size_t channel, std::int64_t width,
            std::uint8_t* __restrict output) {
  pixels += channel;
  for (std::int64_t x = 0; x < width; ++x) {
    output[x] = static_cast<std::uint8_t>(std::clamp(pixels[4 * x], 0, 255));
  }
}

/// The same for `torch_row`. With a fill, what the image does not cover fades to it.
template <class T>
void unpack(const float* __restrict pixels, std::size_t channel, std::int64_t width, bool fills,
            float fill, T* __restrict output) {
  for (std::int64_t x = 0; x < width; ++x, pixels += 4) {
    const float value = fills ? (pixels[channel] - fill) * pixels[3] + fill : pixels[channel];
    if constexpr (std::is_same_v<T, float>) {
      output[x] = value;
    } else {
      const auto level = static_cast<std::int32_t>(value + 0x1.8p23F - 0x1.8p23F);
      output[x] = static_cast<T>(std::clamp(level, 0, 255));
    }
  }
}

template <class T>
void warp_planes(const Tensor& source, const WarpPlan& plan, bool cubic, const Tensor& target) {
  thread_local std::array<image::Scratch, 2> scratch;
  const auto area = static_cast<std::size_t>(plan.from.height * plan.from.width);
  const auto new_area = static_cast<std::size_t>(plan.to.height * plan.to.width);
  const std::size_t planes = static_cast<std::size_t>(source.numel()) / area;
  const std::int64_t width = plan.to.width;
  std::uint8_t* row = scratch[0].reserve(static_cast<std::size_t>(width) * 4 * sizeof(float));
  for (std::size_t first = 0; first < planes; first += 3) {
    check_cancelled();
    const std::size_t count = std::min<std::size_t>(3, planes - first);
    std::array<const T*, 3> inputs{};
    std::array<double, 3> fills{};
    for (std::size_t i = 0; i < 3; ++i) {
      inputs[i] = source.data<T>() + (first + i % count) * area;
      fills[i] = fill_for(plan.fill, first + i);
    }
    const Packed<T> packed(inputs, plan, scratch[1]);
    T* output = target.data<T>() + first * new_area;
    for (std::int64_t y = 0; y < plan.to.height; ++y, output += width) {
      if (plan.rules == Rules::torch) {
        auto* pixels = reinterpret_cast<float*>(row);
        (cubic ? torch_row<true, T> : torch_row<false, T>)(packed, plan, y, pixels);
        for (std::size_t i = 0; i < count; ++i) {
          unpack(pixels, i, width, !plan.fill.empty(), static_cast<float>(fills[i]),
                 output + i * new_area);
        }
      } else if constexpr (std::is_same_v<T, std::uint8_t>) {
        auto* pixels = reinterpret_cast<std::int32_t*>(row);
        std::array<std::int32_t, 4> levels{};
        std::ranges::transform(fills, levels.begin(),
                               [](double fill) { return static_cast<std::int32_t>(fill); });
        (cubic ? pillow_row<true> : pillow_row<false>)(packed, plan, y, levels, pixels);
        for (std::size_t i = 0; i < count; ++i) {
          unpack(pixels, i, width, output + i * new_area);
        }
      }
    }
  }
}

void interpolate(const Tensor& source, const WarpPlan& plan, bool cubic, const Tensor& target) {
  if (source.dtype() == DType::uint8) {
    warp_planes<std::uint8_t>(source, plan, cubic, target);
  } else {
    warp_planes<float>(source, plan, cubic, target);
  }
}

}  // namespace
}  // namespace hr::pixels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hr::pixels {

HWY_EXPORT(interpolate);

void warp_smooth(const Tensor& source, const WarpPlan& plan, Sampling sampling,
                 const Tensor& target) {
  image::with_scratch([&] {
    HWY_DYNAMIC_DISPATCH(interpolate)(source, plan, sampling == Sampling::bicubic, target);
  });
}

}  // namespace hr::pixels
#endif
