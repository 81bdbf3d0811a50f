#include "datapipes/transforms/resample_kernels.h"

#include <algorithm>
#include <array>
#include <memory>
#include <type_traits>
#include <utility>

#include "datapipes/codecs/scratch.h"
#include "datapipes/pixels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "datapipes/transforms/resample_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hr::image::HWY_NAMESPACE {
namespace {

std::uint8_t weighted(const std::uint8_t* input, std::size_t step, const Taps& taps,
                      std::size_t output) {
  std::int32_t sum = 1 << (Taps::kShift - 1);
  for (std::size_t tap = 0; tap < taps.width; ++tap) {
    sum += input[(taps.firsts[output] + tap) * step] * taps.fixed[output * taps.width + tap];
  }
  return static_cast<std::uint8_t>(std::clamp(sum >> Taps::kShift, 0, 255));
}

void across_one_by_one(const Rows& rows, const Taps& taps, std::uint8_t* target,
                       std::size_t pitch) {
  for (std::size_t line = 0; line < 3 * rows.count; ++line) {
    const std::uint8_t* input = rows.data + line / 3 * rows.stride + line % 3;
    for (std::size_t x = 0; x < taps.outputs(); ++x) {
      target[line * pitch + x] = weighted(input, kPixelBytes, taps, x);
    }
  }
}

#if HWY_TARGET == HWY_SCALAR

void across(const Rows& rows, const Taps& taps, std::uint8_t* target, std::size_t pitch) {
  across_one_by_one(rows, taps, target, pitch);
}

void down(const Plane& plane, const Taps& taps, std::size_t first, std::size_t count,
          std::uint8_t* target) {
  for (std::size_t y = first; y < first + count; ++y) {
    for (std::size_t x = 0; x < plane.width; ++x) {
      *target++ = weighted(plane.data + x, plane.stride, taps, y);
    }
  }
}

#else

namespace hn = hwy::HWY_NAMESPACE;

using IntTag = hn::CappedTag<std::int32_t, 8>;
using ByteTag = hn::Repartition<std::uint8_t, IntTag>;
using Ints = hn::Vec<IntTag>;

constexpr std::size_t kLanes = hn::MaxLanes(IntTag());
constexpr std::size_t kVectorBytes = 4 * kLanes;

struct Four {
  Ints a;
  Ints b;
  Ints c;
  Ints d;
};

/// Byte `kByte` of each lane.
template <int kByte>
HWY_INLINE Ints byte_of(Ints lanes) {
  const hn::RebindToUnsigned<IntTag> words;
  if constexpr (kByte == 0) {
    return hn::And(lanes, hn::Set(IntTag(), 255));
  } else if constexpr (kByte == 3) {
    return hn::BitCast(IntTag(), hn::ShiftRight<24>(hn::BitCast(words, lanes)));
  } else {
    constexpr std::uint32_t kFirst = 0x80808000U + kByte;
    alignas(16) static constexpr std::array kPicks{kFirst, kFirst + 4, kFirst + 8, kFirst + 12};
    const auto picks = hn::BitCast(ByteTag(), hn::LoadDup128(words, kPicks.data()));
    return hn::BitCast(IntTag(), hn::TableLookupBytesOr0(hn::BitCast(ByteTag(), lanes), picks));
  }
}

/// Rounds two weighted sums to levels, in the two halves of each lane. Only negative weights can
/// take a sum out of range.
template <bool kClip>
HWY_INLINE Ints two_levels(Ints low, Ints high) {
  const hn::Repartition<std::int16_t, IntTag> shorts;
  const auto upper =
      hn::OddEven(hn::BitCast(shorts, high), hn::BitCast(shorts, hn::ShiftRight<16>(low)));
  // This product is a shift that rounds.
  const auto levels = hn::MulFixedPoint15(upper, hn::Set(shorts, 1 << (31 - Taps::kShift)));
  return hn::BitCast(
      IntTag(), kClip ? hn::Min(hn::Max(levels, hn::Zero(shorts)), hn::Set(shorts, 255)) : levels);
}

/// The levels of four sums, in the bytes of each lane.
template <bool kClip>
HWY_INLINE Ints four_levels(Ints a, Ints b, Ints c, Ints d) {
  return hn::Or(two_levels<kClip>(a, c), hn::ShiftLeft<8>(two_levels<kClip>(b, d)));
}

/// Within each 16-byte block, lane i of vector j changes places with lane j of vector i.
HWY_INLINE Four transposed(const Four& four) {
  const hn::Repartition<std::uint64_t, IntTag> longs;
  const auto low_ab = hn::BitCast(longs, hn::InterleaveLower(IntTag(), four.a, four.b));
  const auto low_cd = hn::BitCast(longs, hn::InterleaveLower(IntTag(), four.c, four.d));
  const auto high_ab = hn::BitCast(longs, hn::InterleaveUpper(IntTag(), four.a, four.b));
  const auto high_cd = hn::BitCast(longs, hn::InterleaveUpper(IntTag(), four.c, four.d));
  return {hn::BitCast(IntTag(), hn::InterleaveLower(longs, low_ab, low_cd)),
          hn::BitCast(IntTag(), hn::InterleaveUpper(longs, low_ab, low_cd)),
          hn::BitCast(IntTag(), hn::InterleaveLower(longs, high_ab, high_cd)),
          hn::BitCast(IntTag(), hn::InterleaveUpper(longs, high_ab, high_cd))};
}

/// Calls `run` with a constant: the number of taps if they are few and none is negative, as in
/// most bilinear resizes, and otherwise 0.
template <class Run>
HWY_INLINE void with_width(const Taps& taps, Run run) {
  switch (taps.overshoots ? 0 : taps.width) {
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

/// Where a vector's worth of rows start, from the first. Past the last row, they repeat it.
using RowOffsets = std::array<std::size_t, kLanes>;

RowOffsets row_offsets(std::size_t count, std::size_t stride) {
  RowOffsets offsets{};
  for (std::size_t row = 0; row < kLanes; ++row) {
    offsets[row] = std::min(row, count - 1) * stride;
  }
  return offsets;
}

/// Sixteen bytes of row `i`, and in the second block, if there is one, of row `i + 4`.
template <class Tag>
HWY_INLINE Ints load_blocks(Tag tag, const std::uint8_t* top, const RowOffsets& rows,
                            std::size_t i) {
  if constexpr (hn::MaxLanes(Tag()) == 16) {
    return hn::BitCast(IntTag(), hn::LoadU(tag, top + rows[i]));
  } else {
    const hn::Half<Tag> half;
    return hn::BitCast(IntTag(), hn::Combine(tag, hn::LoadU(half, top + rows[i + 4]),
                                             hn::LoadU(half, top + rows[i])));
  }
}

template <class Tag>
HWY_INLINE void store_blocks(Tag tag, Ints lanes, std::uint8_t* top, const RowOffsets& rows,
                             std::size_t i) {
  const auto blocks = hn::BitCast(tag, lanes);
  if constexpr (hn::MaxLanes(Tag()) == 16) {
    hn::StoreU(blocks, tag, top + rows[i]);
  } else {
    const hn::Half<Tag> half;
    hn::StoreU(hn::LowerHalf(half, blocks), half, top + rows[i]);
    hn::StoreU(hn::UpperHalf(half, blocks), half, top + rows[i + 4]);
  }
}

/// The pass along the rows has a row in each lane, so that a pixel is unpacked once however many
/// outputs read it. A column of the input becomes three vectors, one for each channel.
constexpr std::size_t kColumnInts = 3 * kLanes;

/// It unpacks the columns of this many outputs at a time, which keeps them in the nearest cache.
constexpr std::size_t kStretch = 64;

/// Unpacks `count` columns, rounded up to a multiple of four.
void unpack_columns(const std::uint8_t* top, const RowOffsets rows, std::size_t count,
                    std::int32_t* columns) {
  for (std::size_t x = 0; x < count; x += 4, top += 4 * kPixelBytes) {
    const Four pixels =
        transposed({load_blocks(ByteTag(), top, rows, 0), load_blocks(ByteTag(), top, rows, 1),
                    load_blocks(ByteTag(), top, rows, 2), load_blocks(ByteTag(), top, rows, 3)});
    const auto unpack = [&](Ints column) HWY_ATTR {
      hn::Store(byte_of<0>(column), IntTag(), columns);
      hn::Store(byte_of<1>(column), IntTag(), columns + kLanes);
      hn::Store(byte_of<2>(column), IntTag(), columns + 2 * kLanes);
      columns += kColumnInts;
    };
    unpack(pixels.a);
    unpack(pixels.b);
    unpack(pixels.c);
    unpack(pixels.d);
  }
}

struct Color {
  Ints red;
  Ints green;
  Ints blue;
};

/// Works out outputs from unpacked columns, of which the first is input `origin`. `kWidth` is what
/// `with_width` gives.
template <std::size_t kWidth>
class ColumnResampler {
 public:
  ColumnResampler(const Taps& taps, const std::int32_t* columns, std::size_t origin)
      : firsts_(taps.firsts.data()),
        weights_(taps.fixed.data()),
        width_(taps.width),
        last_(taps.outputs() - 1),
        columns_(columns),
        origin_(origin) {}

  /// Writes the outputs from `first` up to `end`, rounded up to the alignment of a plane.
  void write(std::size_t first, std::size_t end, std::uint8_t* top, const RowOffsets rows,
             std::size_t pitch) const {
    alignas(kVectorBytes) std::array<std::int32_t, 4 * kColumnInts> levels;
    for (std::size_t x = first; x < end; x += kPlaneAlignment) {
      for (std::size_t quarter = 0; quarter < 4; ++quarter) {
        four(x + 4 * quarter, &levels[quarter * kColumnInts]);
      }
      for (std::size_t channel = 0; channel < 3; ++channel) {
        const std::int32_t* own = &levels[channel * kLanes];
        const Four lines = transposed(
            {hn::Load(IntTag(), own), hn::Load(IntTag(), own + kColumnInts),
             hn::Load(IntTag(), own + 2 * kColumnInts), hn::Load(IntTag(), own + 3 * kColumnInts)});
        std::uint8_t* place = top + channel * pitch + x;
        store_blocks(ByteTag(), lines.a, place, rows, 0);
        store_blocks(ByteTag(), lines.b, place, rows, 1);
        store_blocks(ByteTag(), lines.c, place, rows, 2);
        store_blocks(ByteTag(), lines.d, place, rows, 3);
      }
    }
  }

 private:
  /// The sums of output `x`. Past the end, it repeats the last.
  HWY_INLINE Color one(std::size_t x) const {
    x = std::min(x, last_);
    const std::size_t width = kWidth == 0 ? width_ : kWidth;
    const std::int32_t* column = columns_ + (firsts_[x] - origin_) * kColumnInts;
    const std::int32_t* weights = weights_ + x * width;
    Color sum{hn::Zero(IntTag()), hn::Zero(IntTag()), hn::Zero(IntTag())};
    for (std::size_t tap = 0; tap < width; ++tap, column += kColumnInts) {
      const Ints weight = hn::Set(IntTag(), weights[tap]);
      sum = {sum.red + weight * hn::Load(IntTag(), column),
             sum.green + weight * hn::Load(IntTag(), column + kLanes),
             sum.blue + weight * hn::Load(IntTag(), column + 2 * kLanes)};
    }
    return sum;
  }

  HWY_INLINE Color two(std::size_t low, std::size_t high) const {
    const Color a = one(low);
    const Color b = one(high);
    return {two_levels < kWidth == 0 > (a.red, b.red),
            two_levels < kWidth == 0 > (a.green, b.green),
            two_levels < kWidth == 0 > (a.blue, b.blue)};
  }

  /// Stores a vector for each channel, whose lanes have a byte for each of four outputs.
  HWY_INLINE void four(std::size_t x, std::int32_t* levels) const {
    const Color even = two(x, x + 2);
    const Color odd = two(x + 1, x + 3);
    hn::Store(hn::Or(even.red, hn::ShiftLeft<8>(odd.red)), IntTag(), levels);
    hn::Store(hn::Or(even.green, hn::ShiftLeft<8>(odd.green)), IntTag(), levels + kLanes);
    hn::Store(hn::Or(even.blue, hn::ShiftLeft<8>(odd.blue)), IntTag(), levels + 2 * kLanes);
  }

  const std::uint32_t* firsts_;
  const std::int32_t* weights_;
  std::size_t width_;
  std::size_t last_;
  const std::int32_t* columns_;
  std::size_t origin_;
};

/// The inputs that the stretch of outputs from `first` on reads. They run one way or the other.
std::pair<std::size_t, std::size_t> inputs_of(const Taps& taps, std::size_t first) {
  const auto [low, high] =
      std::minmax(taps.firsts[first], taps.firsts[std::min(first + kStretch, taps.outputs()) - 1]);
  return {low, high - low + taps.width};
}

void across(const Rows& rows, const Taps& taps, std::uint8_t* target, std::size_t pitch) {
  // Beyond this, the unpacked columns would take more memory than they are worth.
  constexpr std::size_t kMostColumns = 1 << 16;
  thread_local Scratch scratch;
  std::size_t most = 0;
  for (std::size_t first = 0; first < taps.outputs(); first += kStretch) {
    most = std::max(most, inputs_of(taps, first).second);
  }
  if (most > kMostColumns) {
    across_one_by_one(rows, taps, target, pitch);
    return;
  }
  const std::size_t size = (most + 3) * kColumnInts * sizeof(std::int32_t);
  std::size_t space = size + kVectorBytes;
  void* memory = scratch.reserve(space);
  auto* columns = static_cast<std::int32_t*>(std::align(kVectorBytes, size, memory, space));

  for (std::size_t row = 0; row < rows.count; row += kLanes) {
    const RowOffsets inputs = row_offsets(rows.count - row, rows.stride);
    const RowOffsets outputs = row_offsets(rows.count - row, 3 * pitch);
    for (std::size_t first = 0; first < taps.outputs(); first += kStretch) {
      const std::pair<std::size_t, std::size_t> reach = inputs_of(taps, first);
      unpack_columns(rows.data + row * rows.stride + reach.first * kPixelBytes, inputs,
                     reach.second, columns);
      with_width(taps, [&](auto width) HWY_ATTR {
        ColumnResampler<width>(taps, columns, reach.first)
            .write(first, std::min(first + kStretch, taps.outputs()), target + row * 3 * pitch,
                   outputs, pitch);
      });
    }
  }
}

/// One row of the pass along the columns, which takes each byte of a lane in turn.
template <std::size_t kWidth>
HWY_INLINE void down_row(const Plane plane, const std::int32_t* weights, std::size_t width,
                         std::uint8_t* target) {
  // A copy, which the compiler knows that no store can change.
  std::array<std::int32_t, kWidth> few{};
  std::copy_n(weights, kWidth, few.begin());
  for (std::size_t x = 0; x < plane.width; x += kVectorBytes) {
    const Ints zero = hn::Zero(IntTag());
    Four sum{zero, zero, zero, zero};
    for (std::size_t tap = 0; tap < (kWidth == 0 ? width : kWidth); ++tap) {
      const Ints weight = hn::Set(IntTag(), kWidth == 0 ? weights[tap] : few[tap]);
      const Ints bytes =
          hn::BitCast(IntTag(), hn::LoadU(ByteTag(), plane.data + tap * plane.stride + x));
      sum = {sum.a + weight * byte_of<0>(bytes), sum.b + weight * byte_of<1>(bytes),
             sum.c + weight * byte_of<2>(bytes), sum.d + weight * byte_of<3>(bytes)};
    }
    const auto levels =
        hn::BitCast(ByteTag(), four_levels < kWidth == 0 > (sum.a, sum.b, sum.c, sum.d));
    if (HWY_LIKELY(x + kVectorBytes <= plane.width)) {
      hn::StoreU(levels, ByteTag(), target + x);
    } else {
      std::array<std::uint8_t, kVectorBytes> rest{};
      hn::StoreU(levels, ByteTag(), rest.data());
      std::copy_n(rest.begin(), plane.width - x, target + x);
      break;
    }
  }
}

void down(const Plane& plane, const Taps& taps, std::size_t first, std::size_t count,
          std::uint8_t* target) {
  with_width(taps, [&](auto width) HWY_ATTR {
    for (std::size_t y = first; y < first + count; ++y, target += plane.width) {
      const std::uint8_t* top = plane.data + taps.firsts[y] * plane.stride;
      if (taps.width == 1) {
        std::copy_n(top, plane.width, target);
      } else {
        down_row<width>({top, plane.stride, plane.width}, &taps.fixed[y * taps.width], taps.width,
                        target);
      }
    }
  });
}

#endif

}  // namespace
}  // namespace hr::image::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hr::image {

HWY_EXPORT(across);
HWY_EXPORT(down);

void resample_across(const Rows& rows, const Taps& taps, std::uint8_t* target, std::size_t pitch) {
  HWY_DYNAMIC_DISPATCH(across)(rows, taps, target, pitch);
}

void resample_down(const Plane& plane, const Taps& taps, std::size_t first, std::size_t count,
                   std::uint8_t* target) {
  HWY_DYNAMIC_DISPATCH(down)(plane, taps, first, count, target);
}

}  // namespace hr::image
#endif
