#include "datapipes/transforms/resample_kernels.h"

#include <algorithm>
#include <array>
#include <type_traits>

// The kernels need vectors of a known size. Processors with SVE have NEON too.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "datapipes/transforms/resample_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hr::image::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR

std::uint8_t weighted(const std::uint8_t* input, std::size_t step, const Taps& taps,
                      std::size_t output) {
  std::int32_t sum = 1 << (Taps::kShift - 1);
  for (std::size_t tap = 0; tap < taps.width; ++tap) {
    sum += input[(taps.firsts[output] + tap) * step] * taps.fixed[output * taps.width + tap];
  }
  return static_cast<std::uint8_t>(std::clamp(sum >> Taps::kShift, 0, 255));
}

void across(const Rows& rows, const Taps& taps, std::uint8_t* target, std::size_t pitch) {
  for (std::size_t line = 0; line < 3 * rows.count; ++line) {
    const std::uint8_t* input = rows.data + line / 3 * rows.stride + line % 3;
    for (std::size_t x = 0; x < taps.outputs(); ++x) {
      target[line * pitch + x] = weighted(input, kPixelBytes, taps, x);
    }
  }
}

void down_to_bytes(const Plane& plane, const Taps& taps, std::uint8_t* target) {
  for (std::size_t y = 0; y < taps.outputs(); ++y) {
    for (std::size_t x = 0; x < plane.width; ++x) {
      *target++ = weighted(plane.data + x, plane.stride, taps, y);
    }
  }
}

void down_to_floats(const Plane& plane, const Taps& taps, float mean, float deviation,
                    float* target) {
  for (std::size_t y = 0; y < taps.outputs(); ++y) {
    for (std::size_t x = 0; x < plane.width; ++x) {
      const float level = weighted(plane.data + x, plane.stride, taps, y);
      *target++ = (level / 255 - mean) / deviation;
    }
  }
}

#else

namespace hn = hwy::HWY_NAMESPACE;

using Ints = hn::CappedTag<std::int32_t, 8>;
using Bytes = hn::Repartition<std::uint8_t, Ints>;
using IntVec = hn::Vec<Ints>;

constexpr std::size_t kLanes = hn::MaxLanes(Ints());

/// A weighted sum of 8-bit levels in each lane.
class Sum {
 public:
  HWY_INLINE Sum() : sum_(hn::Set(Ints(), 1 << (Taps::kShift - 1))) {}

  HWY_INLINE void add(IntVec levels, std::int32_t weight) {
    sum_ = hn::Add(sum_, hn::Mul(levels, hn::Set(Ints(), weight)));
  }

  /// Only negative weights can take a sum out of range.
  template <bool kClip>
  HWY_INLINE IntVec levels() const {
    const IntVec sum = hn::ShiftRight<Taps::kShift>(sum_);
    return kClip ? hn::Min(hn::Max(sum, hn::Zero(Ints())), hn::Set(Ints(), 255)) : sum;
  }

 private:
  IntVec sum_;
};

/// Calls `run` with a constant: the number of taps if they are few and none is negative, as in
/// most bilinear resizes, and otherwise 0.
template <class Run>
HWY_INLINE void with_width(const Taps& taps, Run run) {
  switch (taps.overshoots ? 0 : taps.width) {
    case 1:
      return run(std::integral_constant<std::size_t, 1>());
    case 2:
      return run(std::integral_constant<std::size_t, 2>());
    case 3:
      return run(std::integral_constant<std::size_t, 3>());
    case 4:
      return run(std::integral_constant<std::size_t, 4>());
    default:
      return run(std::integral_constant<std::size_t, 0>());
  }
}

/// Each 16-byte block of a vector works on a row of its own, `next` bytes after the one before.
constexpr std::size_t kRowsAtOnce = kLanes / 4;

template <class Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const std::uint8_t* row, std::size_t next) {
  if constexpr (hn::MaxLanes(Tag()) == 16) {
    return hn::LoadU(tag, row);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, hn::LoadU(half, row + next), hn::LoadU(half, row));
  }
}

template <class Tag>
HWY_INLINE void store_blocks(Tag tag, hn::Vec<Tag> blocks, std::uint8_t* row, std::size_t next) {
  if constexpr (hn::MaxLanes(Tag()) == 16) {
    hn::StoreU(blocks, tag, row);
  } else {
    const hn::Half<Tag> half;
    hn::StoreU(hn::LowerHalf(half, blocks), half, row);
    hn::StoreU(hn::UpperHalf(half, blocks), half, row + next);
  }
}

/// Four shuffles, each of which widens one of four pixels to a channel in each lane.
alignas(16) constexpr std::array<std::uint8_t, 64> kWiden = [] {
  std::array<std::uint8_t, 64> indices{};
  for (std::size_t i = 0; i < indices.size(); ++i) {
    indices[i] = static_cast<std::uint8_t>(i % 4 == 0 ? i / 4 : 0x80);
  }
  return indices;
}();

/// `kWidth` is what `with_width` gives.
template <std::size_t kWidth>
class RowResampler {
 public:
  RowResampler(const Taps& taps, const std::uint8_t* row, std::size_t next)
      : firsts_(taps.firsts.data()),
        weights_(taps.fixed.data()),
        width_(taps.width),
        outputs_(taps.outputs()),
        row_(row),
        next_(next) {}

  void write(std::uint8_t* target, std::size_t pitch, std::size_t next) const {
    const hn::Repartition<std::uint64_t, Ints> longs;
    const auto store = [&](auto blocks, std::uint8_t* place) HWY_ATTR {
      store_blocks(Bytes(), hn::BitCast(Bytes(), blocks), place, next);
    };
    for (std::size_t x = 0; x < outputs_; x += kPlaneAlignment) {
      const IntVec a = four(x);
      const IntVec b = four(x + 4);
      const IntVec c = four(x + 8);
      const IntVec d = four(x + 12);
      const auto red_green_ab = hn::BitCast(longs, hn::InterleaveLower(Ints(), a, b));
      const auto red_green_cd = hn::BitCast(longs, hn::InterleaveLower(Ints(), c, d));
      const auto blue_ab = hn::BitCast(longs, hn::InterleaveUpper(Ints(), a, b));
      const auto blue_cd = hn::BitCast(longs, hn::InterleaveUpper(Ints(), c, d));
      store(hn::InterleaveLower(longs, red_green_ab, red_green_cd), target + x);
      store(hn::InterleaveUpper(longs, red_green_ab, red_green_cd), target + pitch + x);
      store(hn::InterleaveLower(longs, blue_ab, blue_cd), target + 2 * pitch + x);
    }
  }

 private:
  /// Output `x`, a channel in each lane. Past the end, it repeats the last.
  HWY_INLINE IntVec one(std::size_t x) const {
    x = std::min(x, outputs_ - 1);
    const std::size_t width = kWidth == 0 ? width_ : kWidth;
    const std::uint8_t* input = row_ + firsts_[x] * kPixelBytes;
    const std::int32_t* weights = weights_ + x * width;
    Sum sum;
    for (std::size_t tap = 0; tap < width; tap += 4) {
      const auto pixels = load_blocks(Bytes(), input + tap * kPixelBytes, next_);
      for (std::size_t i = 0; i < 4 && tap + i < width; ++i) {
        const auto widen = hn::LoadDup128(Bytes(), &kWiden[16 * i]);
        sum.add(hn::BitCast(Ints(), hn::TableLookupBytesOr0(pixels, widen)), weights[tap + i]);
      }
    }
    return sum.levels<kWidth == 0>();
  }

  /// Four outputs, a byte each in the lane of their channel.
  HWY_INLINE IntVec four(std::size_t x) const {
    return hn::Or(hn::Or(one(x), hn::ShiftLeft<8>(one(x + 1))),
                  hn::Or(hn::ShiftLeft<16>(one(x + 2)), hn::ShiftLeft<24>(one(x + 3))));
  }

  const std::uint32_t* firsts_;
  const std::int32_t* weights_;
  std::size_t width_;
  std::size_t outputs_;
  const std::uint8_t* row_;
  std::size_t next_;
};

void across(const Rows& rows, const Taps& taps, std::uint8_t* target, std::size_t pitch) {
  for (std::size_t row = 0; row < rows.count; row += kRowsAtOnce) {
    // A last row without a partner is its own.
    const std::size_t partner = row + 1 < rows.count ? 1 : 0;
    const std::uint8_t* input = rows.data + row * rows.stride;
    std::uint8_t* output = target + row * 3 * pitch;
    with_width(taps, [&](auto width) HWY_ATTR {
      RowResampler<width>(taps, input, partner * rows.stride)
          .write(output, pitch, partner * 3 * pitch);
    });
  }
}

/// Has `store` write each vector of levels to its place.
template <std::size_t kWidth, class T, class Store>
HWY_INLINE void down_by(const Plane plane, const Taps& taps, T* target, Store store) {
  const hn::Rebind<std::uint8_t, Ints> narrow;
  const std::size_t width = kWidth == 0 ? taps.width : kWidth;
  for (std::size_t y = 0; y < taps.outputs(); ++y, target += plane.width) {
    const std::uint8_t* top = plane.data + taps.firsts[y] * plane.stride;
    const std::int32_t* weights = &taps.fixed[y * width];
    // A copy, which the compiler knows that no store can change.
    std::array<std::int32_t, kWidth> few{};
    std::copy_n(weights, kWidth, few.begin());
    const auto levels = [&](std::size_t x) HWY_ATTR {
      Sum sum;
      for (std::size_t tap = 0; tap < width; ++tap) {
        sum.add(hn::PromoteTo(Ints(), hn::LoadU(narrow, top + tap * plane.stride + x)),
                kWidth == 0 ? weights[tap] : few[tap]);
      }
      return sum.levels<kWidth == 0>();
    };
    std::size_t x = 0;
    for (; x + kLanes <= plane.width; x += kLanes) {
      store(levels(x), target + x);
    }
    if (x < plane.width) {
      std::array<T, kLanes> rest{};
      store(levels(x), rest.data());
      std::copy_n(rest.begin(), plane.width - x, target + x);
    }
  }
}

template <class T, class Store>
HWY_INLINE void down(const Plane& plane, const Taps& taps, T* target, Store store) {
  with_width(taps, [&](auto width) HWY_ATTR { down_by<width>(plane, taps, target, store); });
}

void down_to_bytes(const Plane& plane, const Taps& taps, std::uint8_t* target) {
  down(plane, taps, target, [](IntVec levels, std::uint8_t* place) HWY_ATTR {
    const hn::Rebind<std::uint8_t, Ints> narrow;
    hn::StoreU(hn::DemoteTo(narrow, levels), narrow, place);
  });
}

void down_to_floats(const Plane& plane, const Taps& taps, float mean, float deviation,
                    float* target) {
  down(plane, taps, target, [mean, deviation](IntVec levels, float* place) HWY_ATTR {
    const hn::Rebind<float, Ints> floats;
    // 1/255 in two parts, of which the first multiplies exactly. For each of the 256 levels the
    // sum has the bits of the quotient, at a fraction of a division's cost.
    const auto level = hn::ConvertTo(floats, levels);
    const auto unit = hn::Add(hn::Mul(level, hn::Set(floats, 257.0F / 65536)),
                              hn::Mul(level, hn::Set(floats, 1.0F / 255 / 65536)));
    hn::StoreU(hn::Div(hn::Sub(unit, hn::Set(floats, mean)), hn::Set(floats, deviation)), floats,
               place);
  });
}

#endif

}  // namespace
}  // namespace hr::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hr::image {

HWY_EXPORT(across);
HWY_EXPORT(down_to_bytes);
HWY_EXPORT(down_to_floats);

void resample_across(const Rows& rows, const Taps& taps, std::uint8_t* target, std::size_t pitch) {
  HWY_DYNAMIC_DISPATCH(across)(rows, taps, target, pitch);
}

void resample_down(const Plane& plane, const Taps& taps, std::uint8_t* target) {
  HWY_DYNAMIC_DISPATCH(down_to_bytes)(plane, taps, target);
}

void resample_down(const Plane& plane, const Taps& taps, float mean, float deviation,
                   float* target) {
  HWY_DYNAMIC_DISPATCH(down_to_floats)(plane, taps, mean, deviation, target);
}

}  // namespace hr::image
#endif
