#include "datapipes/pixels/color.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "datapipes/codecs/scratch.h"
#include "datapipes/pixels/color_kernels.h"
#include "datapipes/pixels/convert.h"
#include "datapipes/pixels/operands.h"

namespace hr::pixels {
namespace {

using Channels = Edit::Channels;
using Level = std::uint8_t;

/// Calls `use(input, output)` for each image of `edit`, with pointers of its element type.
template <class Use>
void for_images(const Edit& edit, Use use) {
  for (std::size_t plane = 0; plane < edit.planes(); plane += edit.channels()) {
    if (edit.floating()) {
      use(edit.input<float>(plane), edit.output<float>(plane));
    } else {
      use(edit.input<Level>(plane), edit.output<Level>(plane));
    }
  }
}

template <class T, class Change>
void change_each(const Edit& edit, Change change) {
  std::transform(edit.input<T>(), edit.input<T>() + edit.count(), edit.output<T>(), change);
}

/// What `change` gives for each level, clipped and without its fraction.
template <class Change>
LevelTable table_of(Change change) {
  LevelTable table{};
  for (int level = 0; level < 256; ++level) {
    const auto value = change(level);
    table[static_cast<std::size_t>(level)] =
        static_cast<Level>(std::clamp<std::decay_t<decltype(value)>>(value, 0, 255));
  }
  return table;
}

/// Moves each element away from `centre`, or towards it.
void stretch(const Level* input, std::size_t count, float centre, double factor, Rules rules,
             Level* output) {
  const auto own = static_cast<float>(factor);
  const auto rest = static_cast<float>(1 - factor);
  const LevelTable table = table_of([=](int level) {
    const auto value = static_cast<float>(level);
    return rules == Rules::pillow ? centre + own * (value - centre)
                                  : std::fma(centre, rest, value * own);
  });
  look_up(input, count, table, output);
}

void stretch(const float* input, std::size_t count, float centre, double factor, Rules /*rules*/,
             float* output) {
  const auto own = static_cast<float>(factor);
  const float offset = centre * static_cast<float>(1 - factor);
  std::transform(input, input + count, output,
                 [=](float value) { return std::clamp(value * own + offset, 0.0F, 1.0F); });
}

double sum_of(const Level* values, std::size_t count) {
  // In runs whose sum fits 32 bits, of which a vector holds more.
  constexpr std::size_t kRun = 1 << 16;
  double sum = 0;
  for (std::size_t done = 0; done < count; done += kRun) {
    sum += std::accumulate(values + done, values + std::min(count, done + kRun), std::uint32_t{0});
  }
  return sum;
}

double sum_of(const float* values, std::size_t count) {
  return std::reduce(values, values + count, 0.0, [](double a, double b) { return a + b; });
}

template <class T>
float mean_gray(const T* input, const Edit& edit, Rules rules) {
  if (edit.channels() == 3) {
    thread_local image::Scratch scratch;
    auto* gray = reinterpret_cast<T*>(scratch.reserve(edit.area() * sizeof(T)));
    gray_plane(input, edit.area(), rules, gray);
    input = gray;
  }
  const double mean = sum_of(input, edit.area()) / static_cast<double>(edit.area());
  return static_cast<float>(rules == Rules::pillow ? std::floor(mean + 0.5) : mean);
}

template <class T>
std::pair<T, T> range_of(const T* values, std::size_t count) {
  T low = values[0];
  T high = values[0];
  for (std::size_t i = 0; i < count; ++i) {
    const T value = values[i];
    low = value < low ? value : low;
    high = value > high ? value : high;
  }
  return {low, high};
}

void fill_range(const Level* input, std::size_t count, Rules rules, Level* output) {
  const auto range = range_of(input, count);
  const bool flat = range.first == range.second;
  const int low = flat ? 0 : range.first;
  const int span = flat ? 255 : range.second - low;
  const double scale = 255.0 / span;
  const float step = static_cast<float>(span) * (1.0F / 255);
  const LevelTable table = table_of([=](int level) -> double {
    return rules == Rules::pillow ? level * scale - low * scale
                                  : static_cast<float>(level - low) / step;
  });
  look_up(input, count, table, output);
}

void fill_range(const float* input, std::size_t count, Rules /*rules*/, float* output) {
  const auto range = range_of(input, count);
  const bool flat = range.first == range.second;
  const float low = flat ? 0 : range.first;
  const float span = flat ? 1 : range.second - low;
  std::transform(input, input + count, output,
                 [=](float value) { return std::clamp((value - low) / span, 0.0F, 1.0F); });
}

std::array<std::uint64_t, 256> histogram(const Level* levels, std::size_t count) {
  // Neighbours are often equal, and would wait for each other's increment in a single table.
  std::array<std::array<std::uint64_t, 4>, 256> parts{};
  std::size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    ++parts[levels[i]][0];
    ++parts[levels[i + 1]][1];
    ++parts[levels[i + 2]][2];
    ++parts[levels[i + 3]][3];
  }
  for (; i < count; ++i) {
    ++parts[levels[i]][0];
  }
  std::array<std::uint64_t, 256> counts{};
  std::ranges::transform(parts, counts.begin(),
                         [](const auto& part) { return part[0] + part[1] + part[2] + part[3]; });
  return counts;
}

LevelTable equalizing_table(const Level* levels, std::size_t count) {
  const std::array<std::uint64_t, 256> counts = histogram(levels, count);
  const auto brightest = std::find_if(counts.rbegin(), counts.rend(), [](auto n) { return n > 0; });
  const std::uint64_t step = (count - *brightest) / 255;
  std::uint64_t below = step / 2;
  return table_of([&](int level) {
    const std::uint64_t rank =
        std::exchange(below, below + counts[static_cast<std::size_t>(level)]);
    return step == 0 ? static_cast<std::uint64_t>(level) : rank / step;
  });
}

}  // namespace

Tensor adjust_brightness(Tensor image, double factor, Rules rules) {
  factor = checked_factor(factor, "adjust_brightness");
  const Edit edit(std::move(image), Channels::one_or_three, rules, "adjust_brightness");
  for_images(edit, [&](const auto* input, auto* output) {
    stretch(input, edit.channels() * edit.area(), 0, factor, rules, output);
  });
  return edit.result();
}

Tensor adjust_contrast(Tensor image, double factor, Rules rules) {
  factor = checked_factor(factor, "adjust_contrast");
  const Edit edit(std::move(image), Channels::one_or_three, rules, "adjust_contrast");
  for_images(edit, [&](const auto* input, auto* output) {
    const float mean = mean_gray(input, edit, rules);
    stretch(input, edit.channels() * edit.area(), mean, factor, rules, output);
  });
  return edit.result();
}

Tensor adjust_saturation(Tensor image, double factor, Rules rules) {
  factor = checked_factor(factor, "adjust_saturation");
  const Edit edit(std::move(image), Channels::one_or_three, rules, "adjust_saturation");
  if (edit.channels() == 1) {
    return edit.unchanged();
  }
  for_images(edit, [&](const auto* input, auto* output) {
    saturate(input, edit.area(), factor, rules, output);
  });
  return edit.result();
}

Tensor adjust_hue(Tensor image, double shift, Rules rules) {
  if (!(std::abs(shift) <= 0.5)) {
    throw std::invalid_argument(
        fmt::format("adjust_hue needs a shift from -0.5 to 0.5, not {}", shift));
  }
  const Edit edit(std::move(image), Channels::one_or_three, rules, "adjust_hue");
  if (edit.channels() == 1) {
    return edit.unchanged();
  }
  for_images(edit, [&](const auto* input, auto* output) {
    turn_hue(input, edit.area(), shift, rules, output);
  });
  return edit.result();
}

Tensor grayscale(Tensor image, int channels, Rules rules) {
  if (channels != 1 && channels != 3) {
    throw std::invalid_argument(fmt::format("grayscale makes 1 or 3 channels, not {}", channels));
  }
  if (image.dim() == 2) {
    image = image.reshape(image.shape().prepended(1));
  }
  const Edit edit(std::move(image), Channels::one_or_three, rules, "grayscale");
  if (edit.channels() == 1) {
    const Tensor gray = edit.unchanged();
    Dims shape = gray.shape();
    Dims strides = gray.strides();
    shape[shape.size() - 3] = channels;
    strides[shape.size() - 3] = 0;
    return channels == 1
               ? gray
               : Tensor(gray.storage(), gray.dtype(), shape, strides, gray.storage_offset())
                     .contiguous();
  }
  for_images(edit, [&](const auto* input, auto* output) {
    gray_plane(input, edit.area(), rules, output);
    std::copy_n(output, edit.area(), output + edit.area());
    std::copy_n(output, edit.area(), output + 2 * edit.area());
  });
  return channels == 3 ? edit.result() : edit.result().narrow(-3, 0, 1).contiguous();
}

Tensor autocontrast(Tensor image, Rules rules) {
  const Edit edit(std::move(image), Channels::one_or_three, rules, "autocontrast");
  for_images(edit, [&](const auto* input, auto* output) {
    for (std::size_t start = 0; start < edit.channels() * edit.area(); start += edit.area()) {
      fill_range(input + start, edit.area(), rules, output + start);
    }
  });
  return edit.result();
}

Tensor solarize(Tensor image, double threshold) {
  if (std::isnan(threshold)) {
    throw std::invalid_argument("solarize needs a number as its threshold, not nan");
  }
  const Edit edit(std::move(image), Channels::any, Rules::torch, "solarize");
  if (edit.floating()) {
    const auto least = static_cast<float>(threshold);
    change_each<float>(edit, [=](float value) { return value >= least ? 1 - value : value; });
  } else if (threshold > 255) {
    return edit.unchanged();
  } else {
    const auto least = static_cast<Level>(std::ceil(std::max(threshold, 0.0)));
    change_each<Level>(
        edit, [=](Level level) { return static_cast<Level>(level >= least ? ~level : level); });
  }
  return edit.result();
}

Tensor posterize(Tensor image, int bits) {
  if (bits < 0 || bits > 8) {
    throw std::invalid_argument(fmt::format("posterize keeps from 0 to 8 bits, not {}", bits));
  }
  const Edit edit(std::move(image), Channels::any, Rules::torch, "posterize");
  if (edit.floating()) {
    const auto levels = static_cast<float>(1 << bits);
    change_each<float>(edit, [=](float value) {
      return std::clamp(std::floor(value * levels), 0.0F, levels - 1) / levels;
    });
  } else {
    const auto mask = static_cast<Level>(0xff00 >> bits);
    change_each<Level>(edit, [=](Level level) { return static_cast<Level>(level & mask); });
  }
  return edit.result();
}

Tensor equalize(Tensor image) {
  check_intensities(image, Rules::torch, "equalize");
  const DType dtype = image.dtype();
  image = to_dtype(image, DType::uint8, true);
  const Edit edit(std::move(image), Channels::any, Rules::torch, "equalize");
  for (std::size_t plane = 0; plane < edit.planes(); ++plane) {
    const auto* input = edit.input<Level>(plane);
    look_up(input, edit.area(), equalizing_table(input, edit.area()), edit.output<Level>(plane));
  }
  return to_dtype(edit.result(), dtype, true);
}

Tensor invert(Tensor image) {
  const Edit edit(std::move(image), Channels::any, Rules::torch, "invert");
  if (edit.floating()) {
    change_each<float>(edit, [](float value) { return 1 - value; });
  } else {
    change_each<Level>(edit, [](Level level) { return static_cast<Level>(~level); });
  }
  return edit.result();
}

}  // namespace hr::pixels
