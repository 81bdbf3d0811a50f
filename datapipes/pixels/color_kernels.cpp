#include "datapipes/pixels/color_kernels.h"

#include <span>

#include "datapipes/pixels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "datapipes/pixels/color_kernels.cpp"
#include <hwy/foreach_target.h>

#include "datapipes/pixels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hr::pixels::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR

using ByteTag = hn::CappedTag<std::uint8_t, 32>;
using Bytes = hn::Vec<ByteTag>;

/// Looks in `kSize` entries: a shuffle reaches 16, and each higher bit of a level picks a half.
template <std::size_t kSize>
HWY_INLINE Bytes entries(const std::uint8_t* table, Bytes levels, Bytes low_bits) {
  if constexpr (kSize == 16) {
    return hn::TableLookupBytes(hn::LoadDup128(ByteTag(), table), low_bits);
  } else {
    return hn::IfThenElse(hn::TestBit(levels, hn::Set(ByteTag(), kSize / 2)),
                          entries<kSize / 2>(table + kSize / 2, levels, low_bits),
                          entries<kSize / 2>(table, levels, low_bits));
  }
}

#endif

void look_up_levels(const std::uint8_t* input, std::size_t size, const LevelTable& table,
                    std::uint8_t* output) {
  std::size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  alignas(16) const LevelTable aligned = table;
  for (; i + hn::Lanes(ByteTag()) <= size; i += hn::Lanes(ByteTag())) {
    const Bytes levels = hn::LoadU(ByteTag(), input + i);
    const Bytes low_bits = hn::And(levels, hn::Set(ByteTag(), 15));
    hn::StoreU(entries<256>(aligned.data(), levels, low_bits), ByteTag(), output + i);
  }
#endif
  for (; i < size; ++i) {
    output[i] = table[input[i]];
  }
}

struct Color {
  Floats red;
  Floats green;
  Floats blue;
};

template <class T, class Count>
HWY_INLINE Color load_color(const T* red, std::size_t area, Count count) {
  return {load(red, count), load(red + area, count), load(red + 2 * area, count)};
}

template <class T, class Count>
HWY_INLINE void store_color(const Color& color, T* red, std::size_t area, Count count) {
  store(color.red, red, count);
  store(color.green, red + area, count);
  store(color.blue, red + 2 * area, count);
}

template <class T, class Change>
HWY_INLINE void change_colors(const T* rgb, std::size_t area, T* output, Change change) {
  for_vectors(area, [=](std::size_t i, auto count) HWY_ATTR {
    store_color(change(load_color(rgb + i, area, count)), output + i, area, count);
  });
}

/// Pillow works in 16-bit fixed point, whose sums a float holds exactly.
HWY_INLINE Floats pillow_gray(const Color& color) {
  return hn::Floor(color.red * all(19595 * 0x1p-16F) + color.green * all(38470 * 0x1p-16F) +
                   (color.blue * all(7471 * 0x1p-16F) + all(0.5F)));
}

template <class T>
HWY_INLINE Floats torch_gray(const Color& color) {
  const Floats gray =
      fused(color.blue, 0.114F, fused(color.green, 0.587F, color.red * all(0.2989F)));
  return std::is_same_v<T, float> ? gray : hn::Floor(gray);
}

template <class T>
void gray_of(const T* rgb, std::size_t area, Rules rules, T* output) {
  const bool pillow = !std::is_same_v<T, float> && rules == Rules::pillow;
  for_vectors(area, [=](std::size_t i, auto count) HWY_ATTR {
    const Color color = load_color(rgb + i, area, count);
    store(pillow ? pillow_gray(color) : torch_gray<T>(color), output + i, count);
  });
}

template <class T>
void saturation_of(const T* rgb, std::size_t area, double factor, Rules rules, T* output) {
  const auto own = static_cast<float>(factor);
  const auto rest = static_cast<float>(1 - factor);
  if (!std::is_same_v<T, float> && rules == Rules::pillow) {
    change_colors(rgb, area, output, [=](const Color& color) HWY_ATTR {
      const Floats gray = pillow_gray(color);
      return Color{clipped<T>(gray + all(own) * (color.red - gray)),
                   clipped<T>(gray + all(own) * (color.green - gray)),
                   clipped<T>(gray + all(own) * (color.blue - gray))};
    });
  } else {
    change_colors(rgb, area, output, [=](const Color& color) HWY_ATTR {
      const Floats gray = torch_gray<T>(color);
      return Color{clipped<T>(fused(gray, rest, color.red * all(own))),
                   clipped<T>(fused(gray, rest, color.green * all(own))),
                   clipped<T>(fused(gray, rest, color.blue * all(own)))};
    });
  }
}

/// Gives the channels their values in `sector` of the hue circle, from 0 to 5.
HWY_INLINE Color arranged(Floats sector, Floats high, Floats middle, Floats low) {
  // A channel is high in the two sectors beside its own colour, and low in the two opposite.
  const Floats from_cyan = hn::Abs(sector - all(2.5F));
  const Floats from_green = hn::Abs(sector - all(1.5F));
  const Floats from_blue = hn::Abs(sector - all(3.5F));
  return {
      hn::IfThenElse(from_cyan < all(1), low, hn::IfThenElse(from_cyan < all(2), middle, high)),
      hn::IfThenElse(from_green < all(1), high, hn::IfThenElse(from_green < all(2), middle, low)),
      hn::IfThenElse(from_blue < all(1), high, hn::IfThenElse(from_blue < all(2), middle, low))};
}

/// The hue in sixths of a turn, from -1 to 5. Where it is a whole 8-bit level, the rounding of
/// Pillow's floats decides which side it falls on, so the quotients here are its own.
HWY_INLINE Floats pillow_sixths(const Color& color, Floats high, Floats low) {
  const Floats middle = color.red + color.green + color.blue - high - low;
  const Floats part = (high - middle) / hn::Max(high - low, all(1));
  const auto no_blue = color.blue == low;
  const Floats reddish = hn::IfThenElse(no_blue, all(1) - part, part - all(1));
  const Floats greenish = hn::IfThenElse(no_blue, all(1) + part, all(3) - part);
  const Floats bluish = hn::IfThenElse(color.red == low, all(3) + part, all(5) - part);
  return hn::IfThenElse(color.red == high, reddish,
                        hn::IfThenElse(color.green == high, greenish, bluish));
}

HWY_INLINE Floats pillow_hue(Floats sixths) {
  const Floats turn = sixths / all(6) + hn::IfThenElseZero(sixths < all(0), all(1));
  // The whole part of turn * 255, without the rounding of that product.
  const Floats near = rounded(turn * all(255));
  return near - hn::IfThenElseZero(turn * all(256) - near < turn, all(1));
}

HWY_INLINE Floats highest(const Color& color) {
  return hn::Max(hn::Max(color.red, color.green), color.blue);
}

HWY_INLINE Floats lowest(const Color& color) {
  return hn::Min(hn::Min(color.red, color.green), color.blue);
}

/// Goes through Pillow's 8-bit HSV, where the hue of a grey does not matter. As one loop this is a
/// chain of operations too long for a processor to overlap with the next, so it runs in stages.
void turn_like_pillow(const std::uint8_t* rgb, std::size_t area, float levels,
                      std::uint8_t* output) {
  constexpr std::size_t kChunk = 512;
  struct Staged {
    Floats hue;
    Floats saturation;
    Floats high;
    Floats middle;
    Floats low;
  };
  std::array<Staged, kChunk / kLanes> staged;
  for (std::size_t first = 0; first < area; first += kChunk) {
    const std::size_t size = std::min(kChunk, area - first);
    const std::span vectors(staged.data(), (size + kLanes - 1) / kLanes);
    for_vectors(size, [&, red = rgb + first, area](std::size_t i, auto count) HWY_ATTR {
      const Color color = load_color(red + i, area, count);
      Staged& own = staged[i / kLanes];
      own.high = highest(color);
      own.low = lowest(color);
      own.hue = pillow_sixths(color, own.high, own.low);
    });
    for (Staged& own : vectors) {
      own.saturation = hn::Floor((own.high - own.low) / hn::Max(own.high, all(1)) * all(255));
      const Floats hue = pillow_hue(own.hue) + all(levels);
      own.hue = hue - hn::IfThenElseZero(hue > all(255), all(256));
    }
    for (Staged& own : vectors) {
      // The circle has 255 steps, so the last level is the first again.
      const Floats sixfold = hn::IfThenElseZero(own.hue < all(255), own.hue * all(6));
      const Floats pair = hn::Floor((sixfold + all(0.5F)) * all(1.0F / 510));
      const Floats fading = hn::Abs(sixfold - pair * all(510) - all(255));
      own.hue = hn::Floor((sixfold + all(0.5F)) * all(1.0F / 255));
      own.middle = own.high * (all(65025) - own.saturation * fading) / all(65025);
      own.low = own.high * (all(255) - own.saturation) * all(1.0F / 255);
    }
    for_vectors(size, [&, red = output + first, area](std::size_t i, auto count) HWY_ATTR {
      const Staged& own = staged[i / kLanes];
      store_color(arranged(own.hue, own.high, rounded(own.middle), rounded(own.low)), red + i, area,
                  count);
    });
  }
}

HWY_INLINE Color torch_turned(const Color& color, Floats shift) {
  const Floats one = all(1);
  const Floats high = highest(color);
  const Floats range = high - lowest(color);
  const Floats saturation = range / hn::IfThenElse(range == all(0), one, high);
  const Floats divisor = hn::IfThenElse(range == all(0), one, range);
  const Floats cyan = (high - color.red) / divisor;
  const Floats magenta = (high - color.green) / divisor;
  const Floats yellow = (high - color.blue) / divisor;
  const Floats sixths = hn::IfThenElse(
      color.red == high, yellow - magenta,
      hn::IfThenElse(color.green == high, cyan + all(2) - yellow, magenta + all(4) - cyan));
  Floats turn = sixths * all(1.0F / 6) + one;
  turn = turn - hn::Floor(turn) + shift;
  const Floats sixfold = (turn - hn::Floor(turn)) * all(6);
  const Floats whole = hn::Floor(sixfold);
  const Floats gone = saturation * (sixfold - whole);
  const auto rising = hn::Floor(whole * all(0.5F)) * all(2) == whole;
  const Floats middle = hn::IfThenElse(rising, gone + (one - saturation), one - gone) * high;
  return arranged(hn::IfThenElseZero(whole < all(6), whole), high, clipped<float>(middle),
                  clipped<float>((one - saturation) * high));
}

HWY_INLINE Color scaled(const Color& color, float factor) {
  return {color.red * all(factor), color.green * all(factor), color.blue * all(factor)};
}

void hue_of_levels(const std::uint8_t* rgb, std::size_t area, double shift, Rules rules,
                   std::uint8_t* output) {
  if (rules == Rules::pillow) {
    turn_like_pillow(rgb, area, static_cast<float>(static_cast<int>(shift * 255) & 255), output);
  } else {
    change_colors(rgb, area, output, [=](const Color& color) HWY_ATTR {
      return scaled(torch_turned(scaled(color, 1.0F / 255), all(static_cast<float>(shift))),
                    255.999F);
    });
  }
}

void hue_of_floats(const float* rgb, std::size_t area, double shift, float* output) {
  change_colors(rgb, area, output, [=](const Color& color) HWY_ATTR {
    return torch_turned(color, all(static_cast<float>(shift)));
  });
}

void gray_of_levels(const std::uint8_t* rgb, std::size_t area, Rules rules, std::uint8_t* output) {
  gray_of(rgb, area, rules, output);
}

void gray_of_floats(const float* rgb, std::size_t area, float* output) {
  gray_of(rgb, area, Rules::torch, output);
}

void saturation_of_levels(const std::uint8_t* rgb, std::size_t area, double factor, Rules rules,
                          std::uint8_t* output) {
  saturation_of(rgb, area, factor, rules, output);
}

void saturation_of_floats(const float* rgb, std::size_t area, double factor, float* output) {
  saturation_of(rgb, area, factor, Rules::torch, output);
}

}  // namespace
}  // namespace hr::pixels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hr::pixels {

HWY_EXPORT(look_up_levels);
HWY_EXPORT(gray_of_levels);
HWY_EXPORT(gray_of_floats);
HWY_EXPORT(saturation_of_levels);
HWY_EXPORT(saturation_of_floats);
HWY_EXPORT(hue_of_levels);
HWY_EXPORT(hue_of_floats);

void look_up(const std::uint8_t* input, std::size_t count, const LevelTable& table,
             std::uint8_t* output) {
  HWY_DYNAMIC_DISPATCH(look_up_levels)(input, count, table, output);
}

void gray_plane(const std::uint8_t* rgb, std::size_t area, Rules rules, std::uint8_t* output) {
  HWY_DYNAMIC_DISPATCH(gray_of_levels)(rgb, area, rules, output);
}

void gray_plane(const float* rgb, std::size_t area, Rules /*rules*/, float* output) {
  HWY_DYNAMIC_DISPATCH(gray_of_floats)(rgb, area, output);
}

void saturate(const std::uint8_t* rgb, std::size_t area, double factor, Rules rules,
              std::uint8_t* output) {
  HWY_DYNAMIC_DISPATCH(saturation_of_levels)(rgb, area, factor, rules, output);
}

void saturate(const float* rgb, std::size_t area, double factor, Rules /*rules*/, float* output) {
  HWY_DYNAMIC_DISPATCH(saturation_of_floats)(rgb, area, factor, output);
}

void turn_hue(const std::uint8_t* rgb, std::size_t area, double shift, Rules rules,
              std::uint8_t* output) {
  HWY_DYNAMIC_DISPATCH(hue_of_levels)(rgb, area, shift, rules, output);
}

void turn_hue(const float* rgb, std::size_t area, double shift, Rules /*rules*/, float* output) {
  HWY_DYNAMIC_DISPATCH(hue_of_floats)(rgb, area, shift, output);
}

}  // namespace hr::pixels
#endif
