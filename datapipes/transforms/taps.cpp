#include "datapipes/transforms/taps.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace hr::image {
namespace {

using Mode = transforms::InterpolationMode;

double sinc(double x) {
  return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
}

/// Keys' cubic, whose slope at distance 1 is `slope`.
double cubic(double x, double slope) {
  if (x < 1) {
    return ((slope + 2) * x - (slope + 3)) * x * x + 1;
  }
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * slope : 0;
}

/// The pixels of a source shrunk `reduction` times that hold any of `crop`.
Run reduced(const Run& crop, int reduction) {
  const std::int64_t start = crop.start / reduction;
  return {start, (crop.start + crop.length + reduction - 1) / reduction - start, crop.reversed};
}

/// How many real pixels those hold before the first of `crop`.
double margin(const Run& crop, int reduction) {
  const std::int64_t edge = crop.reversed ? -(crop.start + crop.length) : crop.start;
  return static_cast<double>((edge % reduction + reduction) % reduction);
}

/// The input pixels that each output reads, and their weights, counted within the crop.
class Kernel {
 public:
  Kernel(const Axis& axis, const Filter& filter, int reduction)
      : crop_(reduced(axis.crop, reduction)),
        length_(crop_.length),
        origin_(margin(axis.crop, reduction) / reduction),
        scale_(static_cast<double>(axis.crop.length) / static_cast<double>(axis.resized) /
               reduction),
        mode_(axis.scales() ? filter.mode : Mode::nearest_exact),
        pillow_(filter.pillow || !axis.scales()),
        sharp_(!filter.antialias && !pillow_ &&
               (mode_ == Mode::bilinear || mode_ == Mode::bicubic)),
        stretch_(sharp_ ? 1 : std::max(scale_, 1.0)),
        support_(radius() * stretch_),
        walked_centre_(axis.scales() ? scale_ / 2 : static_cast<double>(axis.window.start) + 0.5),
        walked_(axis.scales() ? 0 : axis.window.start) {}

  const Run& crop() const { return crop_; }

  /// Appends the weights of output `index`, not yet normalised, and returns the pixel that the
  /// first belongs to. Indices must not decrease from call to call.
  std::int64_t weigh(std::int64_t index, std::vector<double>& weights) {
    if (mode_ == Mode::nearest || mode_ == Mode::nearest_exact) {
      weights.push_back(1);
      return std::min(nearest(index), length_ - 1);
    }
    const double centre = origin_ + (static_cast<double>(index) + 0.5) * scale_;
    const auto low = static_cast<std::int64_t>(std::floor(centre - support_ + 0.5));
    const auto high = static_cast<std::int64_t>(std::floor(centre + support_ + 0.5));
    const std::int64_t first = std::max<std::int64_t>(low, 0);
    const std::int64_t end = std::min(high, length_);
    const double squeeze = 1 / stretch_;
    const auto weight = [&](std::int64_t pixel) {
      return at((static_cast<double>(pixel) - centre + 0.5) * squeeze);
    };
    const std::size_t start = weights.size();
    for (std::int64_t pixel = first; pixel < end; ++pixel) {
      weights.push_back(weight(pixel));
    }
    // Without antialiasing PyTorch repeats the edge pixels; with it, it drops what lies outside.
    for (std::int64_t pixel = low; sharp_ && pixel < high; ++pixel) {
      if (pixel < first || pixel >= end) {
        (pixel < first ? weights[start] : weights.back()) += weight(pixel);
      }
    }
    return first;
  }

 private:
  double radius() const {
    switch (mode_) {
      case Mode::box:
        return 0.5;
      case Mode::bicubic:
        return 2;
      case Mode::lanczos:
        return 3;
      default:
        return 1;
    }
  }

  double at(double offset) const {
    const double x = std::abs(offset);
    switch (mode_) {
      case Mode::box:
        return offset > -0.5 && offset <= 0.5 ? 1 : 0;
      case Mode::bicubic:
        return cubic(x, sharp_ ? -0.75 : -0.5);
      case Mode::hamming:
        return x < 1 ? sinc(x) * (0.54F + 0.46F * std::cos(x * std::numbers::pi)) : 0;
      case Mode::lanczos:
        return x < 3 ? sinc(x) * sinc(x / 3) : 0;
      default:
        return std::max(1 - x, 0.0);
    }
  }

  /// Where a centre falls on the border of two pixels, rounding errors choose. Pillow's come
  /// from adding up steps, and PyTorch's from single precision.
  std::int64_t nearest(std::int64_t index) {
    if (pillow_) {
      for (; walked_ < index; ++walked_) {
        walked_centre_ += scale_;
      }
      return static_cast<std::int64_t>(walked_centre_);
    }
    const float position = static_cast<float>(index) + (mode_ == Mode::nearest ? 0.0F : 0.5F);
    return static_cast<std::int64_t>(position * static_cast<float>(scale_));
  }

  Run crop_;
  std::int64_t length_;
  double origin_;
  double scale_;
  Mode mode_;
  bool pillow_;
  bool sharp_;
  double stretch_;
  double support_;
  double walked_centre_;
  std::int64_t walked_;
};

/// The taps of one output before they are laid out: the source pixels, and where in the list of
/// all weights theirs start.
struct Reach {
  Run pixels;
  std::size_t offset;
};

}  // namespace

void Taps::assign(const Axis& axis, const Filter& filter, int reduction) {
  thread_local std::vector<double> raw;
  thread_local std::vector<Reach> reaches;
  raw.clear();
  reaches.clear();
  Kernel kernel(axis, filter, reduction);
  std::int64_t low = std::numeric_limits<std::int64_t>::max();
  std::int64_t high = 0;
  std::int64_t widest = 0;
  for (std::int64_t i = 0; i < axis.window.length; ++i) {
    const std::size_t offset = raw.size();
    const std::int64_t first = kernel.weigh(axis.window.start + i, raw);
    const Run pixels = kernel.crop().part(first, static_cast<std::int64_t>(raw.size() - offset));
    reaches.push_back({pixels, offset});
    low = std::min(low, pixels.start);
    high = std::max(high, pixels.start + pixels.length);
    widest = std::max(widest, pixels.length);
  }
  if (axis.window.reversed) {
    std::ranges::reverse(reaches);
  }

  overshoots = std::ranges::min(raw) < 0;
  source = {low, high - low};
  width = static_cast<std::size_t>(widest);
  firsts.resize(reaches.size());
  weights.assign(reaches.size() * width, 0);
  fixed.assign(weights.size(), 0);
  for (std::size_t i = 0; i < reaches.size(); ++i) {
    const Run& pixels = reaches[i].pixels;
    const double* own = &raw[reaches[i].offset];
    const std::int64_t first = std::min(pixels.start, high - widest);
    firsts[i] = static_cast<std::uint32_t>(first - low);
    double total = 0;
    for (std::int64_t tap = 0; tap < pixels.length; ++tap) {
      total += own[tap];
    }
    for (std::int64_t tap = 0; tap < pixels.length; ++tap) {
      const std::size_t place = i * width + static_cast<std::size_t>(pixels.at(tap) - first);
      const double weight = own[tap] / total;
      weights[place] = weight;
      fixed[place] = static_cast<std::int32_t>(weight * (1 << kShift) + std::copysign(0.5, weight));
    }
  }
}

}  // namespace hr::image
