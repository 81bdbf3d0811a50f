#include "datapipes/pixels/filters.h"

#include <fmt/core.h>

#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/codecs/scratch.h"
#include "datapipes/pixels/operands.h"
#include "datapipes/pixels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "datapipes/pixels/filters.cpp"
#include <hwy/foreach_target.h>

#include "datapipes/pixels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hr::pixels::HWY_NAMESPACE {
namespace {

/// Sums are taken four vectors at a time, so that no addition waits for the one before.
constexpr std::size_t kGroup = 4 * kLanes;

/// Rows of floats that are zero at first, and may be read and written up to whole groups. Row y of
/// an image is kept until row y + count comes, which is what lets a filter work in place.
class Ring {
 public:
  Ring(std::size_t count, std::size_t width, image::Scratch& scratch)
      : count_(count),
        pitch_((width / kGroup + 2) * kGroup),
        rows_(reinterpret_cast<float*>(scratch.reserve(count * pitch_ * sizeof(float)))) {
    std::fill_n(rows_, count * pitch_, 0.0F);
  }

  float* operator[](std::size_t y) const { return rows_ + y % count_ * pitch_; }

 private:
  std::size_t count_;
  std::size_t pitch_;
  float* rows_;
};

template <class T>
void widen(const T* row, std::size_t width, float* line) {
  for_vectors(width, [=](std::size_t x, auto count)
                         HWY_ATTR { store(load(row + x, count), line + x, count); });
}

template <class T>
void sharpen_plane(const T* input, std::size_t height, std::size_t width, const Ring& ring,
                   double factor, Rules rules, T* output) {
  const auto own = static_cast<float>(factor);
  const auto rest = static_cast<float>(1 - factor);
  const auto keep = [=](std::size_t first, std::size_t count) HWY_ATTR {
    std::transform(input + first, input + first + count, output + first, [](T value) {
      return std::is_same_v<T, float> ? std::clamp<T>(value, 0, 1) : value;
    });
  };
  widen(input, width, ring[0]);
  widen(input + width, width, ring[1]);
  for (std::size_t y = 1; y + 1 < height; ++y) {
    widen(input + (y + 1) * width, width, ring[y + 1]);
    const float* above = ring[y - 1];
    const float* line = ring[y];
    const float* below = ring[y + 1];
    for_vectors(width - 2, [=](std::size_t x, auto count) HWY_ATTR {
      const Floats middle = load(line + x + 1);
      const Floats sum = (load(above + x) + load(above + x + 1) + load(above + x + 2)) +
                         (load(line + x) + middle * all(5) + load(line + x + 2)) +
                         (load(below + x) + load(below + x + 1) + load(below + x + 2));
      const Floats mean = sum * all(1.0F / 13);
      const Floats smooth = std::is_same_v<T, float> ? mean : rounded(mean);
      const Floats mixed = rules == Rules::pillow ? smooth + all(own) * (middle - smooth)
                                                  : fused(smooth - middle, rest, middle);
      store(clipped<T>(mixed), output + y * width + x + 1, count);
    });
    keep(y * width, 1);
    keep((y + 1) * width - 1, 1);
  }
  keep(0, width);
  keep((height - 1) * width, width);
}

void sharpen(const Edit& edit, double factor, Rules rules) {
  thread_local image::Scratch scratch;
  const auto height = static_cast<std::size_t>(edit.size().height);
  const auto width = static_cast<std::size_t>(edit.size().width);
  const Ring ring(3, width, scratch);
  for (std::size_t plane = 0; plane < edit.planes(); ++plane) {
    if (edit.floating()) {
      sharpen_plane(edit.input<float>(plane), height, width, ring, factor, rules,
                    edit.output<float>(plane));
    } else {
      sharpen_plane(edit.input<std::uint8_t>(plane), height, width, ring, factor, rules,
                    edit.output<std::uint8_t>(plane));
    }
  }
}

/// Sums `lines` into `target`. Weight i is that of the two lines that lie i from the middle one.
void sum_symmetric(const float* const* lines, std::span<const float> weights, std::size_t width,
                   float* target) {
  const std::size_t radius = weights.size() - 1;
  for (std::size_t x = 0; x < width; x += kGroup) {
    const float* middle = lines[radius] + x;
    Floats weight = all(weights[0]);
    Floats a = load(middle) * weight;
    Floats b = load(middle + kLanes) * weight;
    Floats c = load(middle + 2 * kLanes) * weight;
    Floats d = load(middle + 3 * kLanes) * weight;
    for (std::size_t i = 1; i <= radius; ++i) {
      const float* before = lines[radius - i] + x;
      const float* after = lines[radius + i] + x;
      weight = all(weights[i]);
      a = a + (load(before) + load(after)) * weight;
      b = b + (load(before + kLanes) + load(after + kLanes)) * weight;
      c = c + (load(before + 2 * kLanes) + load(after + 2 * kLanes)) * weight;
      d = d + (load(before + 3 * kLanes) + load(after + 3 * kLanes)) * weight;
    }
    store(a, target + x);
    store(b, target + x + kLanes);
    store(c, target + x + 2 * kLanes);
    store(d, target + x + 3 * kLanes);
  }
}

template <class T>
void blur_planes(const Edit& edit, std::span<const float> across, std::span<const float> down) {
  thread_local std::array<image::Scratch, 2> scratch;
  thread_local std::vector<const float*> pointers;
  const auto height = static_cast<std::size_t>(edit.size().height);
  const auto width = static_cast<std::size_t>(edit.size().width);
  const std::size_t margin = across.size() - 1;
  const std::size_t reach = down.size() - 1;
  const Ring blurred(std::min(2 * reach + 1, height), width, scratch[0]);
  const Ring spare(2, width + 2 * margin, scratch[1]);
  float* line = spare[0] + margin;
  float* sums = spare[1];
  pointers.resize(2 * margin + 1 + 2 * reach + 1);
  const float** shifts = pointers.data();
  const float** rows = shifts + 2 * margin + 1;
  for (std::size_t i = 0; i <= 2 * margin; ++i) {
    shifts[i] = spare[0] + i;
  }

  for (std::size_t plane = 0; plane < edit.planes(); ++plane) {
    const T* input = edit.input<T>(plane);
    T* output = edit.output<T>(plane);
    for (std::size_t y = 0, ready = 0; y < height; ++y, output += width) {
      if (y % 64 == 0) {
        check_cancelled();
      }
      for (; ready < std::min(y + reach + 1, height); ++ready) {
        widen(input + ready * width, width, line);
        std::reverse_copy(line + 1, line + 1 + margin, line - margin);
        std::reverse_copy(line + width - 1 - margin, line + width - 1, line + width);
        sum_symmetric(shifts, across, width, blurred[ready]);
      }
      // All but the last of the rows are those of the step before.
      std::copy(rows + 1, rows + 2 * reach + 1, rows);
      for (std::size_t i = y == 0 ? 0 : 2 * reach; i <= 2 * reach; ++i) {
        const std::size_t row = y + i < reach ? reach - y - i : y + i - reach;
        rows[i] = blurred[row < height ? row : 2 * (height - 1) - row];
      }
      sum_symmetric(rows, down, width, sums);
      for_vectors(width, [=](std::size_t x, auto count) HWY_ATTR {
        const Floats sum = load(sums + x);
        store(std::is_same_v<T, float> ? sum : rounded(sum), output + x, count);
      });
    }
  }
}

void blur(const Edit& edit, std::span<const float> across, std::span<const float> down) {
  if (edit.floating()) {
    blur_planes<float>(edit, across, down);
  } else {
    blur_planes<std::uint8_t>(edit, across, down);
  }
}

}  // namespace
}  // namespace hr::pixels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hr::pixels {
namespace {

void check_curve(Gaussian curve, std::int64_t extent, const char* side) {
  if (curve.size <= 0 || curve.size % 2 == 0 || !(curve.sigma > 0)) {
    throw std::invalid_argument(
        fmt::format("gaussian_blur needs an odd, positive size and a positive sigma, not {} and {}",
                    curve.size, curve.sigma));
  }
  if (curve.size / 2 >= extent && extent > 0) {
    throw DataError(fmt::format(
        "gaussian_blur with a kernel of {} needs an image more than {} pixels {}, not {}",
        curve.size, curve.size / 2, side, extent));
  }
}

/// The weights from the middle outwards, up to where they are too small to show in a float.
void assign_weights(std::vector<float>& weights, Gaussian curve) {
  weights.assign(1, 1);
  double total = 1;
  for (std::int64_t distance = 1; distance <= curve.size / 2; ++distance) {
    const double deviations = static_cast<double>(distance) / curve.sigma;
    const double weight = std::exp(-deviations * deviations / 2);
    if (weight < 0x1p-24) {
      break;
    }
    weights.push_back(static_cast<float>(weight));
    total += 2 * weight;
  }
  for (float& weight : weights) {
    weight = static_cast<float>(weight / total);
  }
}

}  // namespace

HWY_EXPORT(sharpen);
HWY_EXPORT(blur);

Tensor adjust_sharpness(Tensor image, double factor, Rules rules) {
  factor = checked_factor(factor, "adjust_sharpness");
  const Edit edit(std::move(image), Edit::Channels::one_or_three, rules, "adjust_sharpness");
  if (edit.size().height < 3 || edit.size().width < 3 || edit.count() == 0) {
    return edit.unchanged();
  }
  HWY_DYNAMIC_DISPATCH(sharpen)(edit, factor, rules);
  return edit.result();
}

Tensor gaussian_blur(Tensor image, Gaussian across, Gaussian down) {
  const Edit edit(std::move(image), Edit::Channels::any, Rules::torch, "gaussian_blur");
  check_curve(across, edit.size().width, "wide");
  check_curve(down, edit.size().height, "high");
  if (edit.count() == 0) {
    return edit.unchanged();
  }
  image::with_scratch([&] {
    thread_local std::array<std::vector<float>, 2> weights;
    assign_weights(weights[0], across);
    assign_weights(weights[1], down);
    HWY_DYNAMIC_DISPATCH(blur)(edit, weights[0], weights[1]);
  });
  return edit.result();
}

}  // namespace hr::pixels
#endif
