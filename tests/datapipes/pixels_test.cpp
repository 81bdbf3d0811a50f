/// Every pixel kernel, in every instruction set and on awkward sizes, against a naive loop. The
/// last bits are compared with Pillow and torchvision in test_pixel_parity.py.
#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "datapipes/pixels/borders.h"
#include "datapipes/pixels/color.h"
#include "datapipes/pixels/convert.h"
#include "datapipes/pixels/filters.h"
#include "datapipes/pixels/mix.h"
#include "datapipes/pixels/warp.h"
#include "datapipes/transforms/recipe.h"

namespace hr::pixels {
namespace {

using Long = std::int64_t;
using Formula = std::function<double(Long channel, Long y, Long x)>;

/// The elements of a [C, H, W] tensor as doubles.
class Grid {
 public:
  explicit Grid(const Tensor& image)
      : channels(image.size(0)),
        height(image.size(1)),
        width(image.size(2)),
        values_(to_dtype(image, DType::float64, false).contiguous()),
        data_(values_.data<double>()) {}

  double operator()(Long channel, Long y, Long x) const {
    return data_[(channel * height + y) * width + x];
  }
  double gray(Long y, Long x) const {
    return 0.299 * (*this)(0, y, x) + 0.587 * (*this)(1, y, x) + 0.114 * (*this)(2, y, x);
  }

  Long channels;
  Long height;
  Long width;

 private:
  Tensor values_;
  const double* data_;
};

/// How far `image` is from `formula`, at most.
double error_of(const Tensor& image, const Formula& formula) {
  const Grid grid(image);
  double most = 0;
  for (Long i = 0; i < image.numel(); ++i) {
    const Long channel = i / (grid.height * grid.width);
    const Long y = i / grid.width % grid.height;
    const double error =
        std::abs(grid(channel, y, i % grid.width) - formula(channel, y, i % grid.width));
    most = error <= most ? most : std::isnan(error) ? INFINITY : error;
  }
  return most;
}

Tensor noise(const Dims& shape) {
  Tensor levels = Tensor::empty(shape, DType::uint8);
  std::generate_n(levels.data<std::uint8_t>(), levels.numel(), [state = 1U]() mutable {
    state = state * 1664525U + 1013904223U;
    return static_cast<std::uint8_t>(state >> 24);
  });
  return levels;
}

struct Sample {
  Tensor image;
  Rules rules;

  /// White, and what one level of rounding comes to.
  double top;
  double level;
};

void for_targets(const std::function<void()>& check) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    CAPTURE(std::string(hwy::TargetName(target)));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

void for_samples(const std::function<void(const Sample&, const Grid&)>& check) {
  for_targets([&] {
    for (const image::Size size : {image::Size{1, 1}, {1, 9}, {7, 1}, {3, 3}, {9, 67}, {13, 10}}) {
      CAPTURE(size.height);
      CAPTURE(size.width);
      const Tensor levels = noise({3, size.height, size.width});
      const Tensor floats = to_dtype(levels, DType::float32, true);
      check({levels, Rules::pillow, 255, 1}, Grid(levels));
      check({levels, Rules::torch, 255, 1}, Grid(levels));
      check({floats, Rules::torch, 1, 2e-4}, Grid(floats));
    }
  });
}

/// Runs `change` on a shared image, which must stay as it is, and in place on a copy.
Tensor changed(const Sample& sample, const std::function<Tensor(Tensor)>& change) {
  Tensor copy = sample.image.clone();
  Tensor result = change(sample.image);
  CHECK(identical(sample.image, copy));
  CHECK(identical(change(std::move(copy)), result));
  return result;
}

TEST_CASE("colour kernels follow their formulas") {
  for_samples([](const Sample& sample, const Grid& in) {
    const Rules rules = sample.rules;
    const auto check = [&](const std::function<Tensor(Tensor)>& change, double levels,
                           const Formula& formula) {
      CHECK(error_of(changed(sample, change), [&](Long c, Long y, Long x) {
              return std::clamp(formula(c, y, x), 0.0, sample.top);
            }) <= levels * sample.level);
    };
    double mean = 0;
    std::array<double, 3> low{255, 255, 255};
    std::array<double, 3> high{0, 0, 0};
    for (Long i = 0; i < in.height * in.width; ++i) {
      mean += in.gray(0, i) / static_cast<double>(in.height * in.width);
      for (Long c = 0; c < 3; ++c) {
        low[c] = std::min(low[c], in(c, 0, i));
        high[c] = std::max(high[c], in(c, 0, i));
      }
    }
    check([&](Tensor t) { return adjust_brightness(std::move(t), 1.3, rules); }, 1.01,
          [&](Long c, Long y, Long x) { return 1.3 * in(c, y, x); });
    check([&](Tensor t) { return adjust_contrast(std::move(t), 0.6, rules); }, 1.5,
          [&](Long c, Long y, Long x) { return 0.6 * in(c, y, x) + 0.4 * mean; });
    check([&](Tensor t) { return adjust_saturation(std::move(t), 1.5, rules); }, 1.6,
          [&](Long c, Long y, Long x) { return 1.5 * in(c, y, x) - 0.5 * in.gray(y, x); });
    check([&](Tensor t) { return grayscale(std::move(t), 3, rules); }, 1.1,
          [&](Long, Long y, Long x) { return in.gray(y, x); });
    // A third of a turn takes red to green. A step of Pillow's hue is six levels, and it loses one
    // to rounding and one to wrapping around.
    check([&](Tensor t) { return adjust_hue(std::move(t), 0.33334, rules); },
          rules == Rules::pillow ? 13 : 1.01,
          [&](Long c, Long y, Long x) { return in((c + 2) % 3, y, x); });
    check([&](Tensor t) { return autocontrast(std::move(t), rules); }, 1.01,
          [&](Long c, Long y, Long x) {
            return low[c] == high[c] ? low[c]
                                     : (in(c, y, x) - low[c]) / (high[c] - low[c]) * sample.top;
          });
    check([&](Tensor t) { return invert(std::move(t)); }, 0.01,
          [&](Long c, Long y, Long x) { return sample.top - in(c, y, x); });
    check([&](Tensor t) { return solarize(std::move(t), sample.top / 2); }, 0.01,
          [&](Long c, Long y, Long x) { return std::min(in(c, y, x), sample.top - in(c, y, x)); });
    check([&](Tensor t) { return posterize(std::move(t), 1); }, 0.01,
          [&](Long c, Long y, Long x) {
            return in(c, y, x) < sample.top / 2 ? 0 : sample.top == 1 ? 0.5 : 128;
          });
  });
}

TEST_CASE("equalizing gives each level its rank") {
  for_targets([] {
    const Tensor levels = noise({1, 33, 47});
    const std::uint8_t* first = levels.data<std::uint8_t>();
    const std::uint8_t* end = first + levels.numel();
    const Long step =
        (levels.numel() - std::count(first, end, *std::max_element(first, end))) / 255;
    std::array<Long, 256> ranks{};
    for (int level = 1; level < 256; ++level) {
      ranks[level] = ranks[level - 1] + std::count(first, end, level - 1);
    }
    CHECK(error_of(equalize(levels), [&](Long, Long y, Long x) {
            return std::min<Long>((ranks[first[y * 47 + x]] + step / 2) / step, 255);
          }) == 0);
  });
}

Long reflected(Long index, Long length) {
  while (length > 1 && (index < 0 || index >= length)) {
    index = index < 0 ? -index : 2 * (length - 1) - index;
  }
  return length > 1 ? index : 0;
}

TEST_CASE("filters follow their formulas") {
  for_samples([](const Sample& sample, const Grid& in) {
    const Tensor sharp =
        changed(sample, [&](Tensor t) { return adjust_sharpness(std::move(t), 2, sample.rules); });
    CHECK(error_of(sharp, [&](Long c, Long y, Long x) {
            if (y == 0 || x == 0 || y == in.height - 1 || x == in.width - 1) {
              return in(c, y, x);
            }
            double sum = 4 * in(c, y, x);
            // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): only CHECK is a condition
            for (Long i = 0; i < 9; ++i) {
              sum += in(c, y + i / 3 - 1, x + i % 3 - 1);
            }
            return std::clamp(2 * in(c, y, x) - sum / 13, 0.0, sample.top);
          }) <= 0.5 * sample.level);

    const Long wide = std::min<Long>(in.width - 1, 2);
    const Long tall = std::min<Long>(in.height - 1, in.width > 10 ? 2 : 9);
    const Tensor soft = changed(sample, [&](Tensor t) {
      return gaussian_blur(std::move(t), {2 * wide + 1, 1}, {2 * tall + 1, 3});
    });
    CHECK(error_of(soft, [&](Long c, Long y, Long x) {
            double sum = 0;
            double total = 0;
            // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): only CHECK is a condition
            for (Long i = -tall; i <= tall; ++i) {
              // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): only CHECK is a condition
              for (Long j = -wide; j <= wide; ++j) {
                const double weight = std::exp(static_cast<double>(i * i + 9 * j * j) / -18);
                sum += weight * in(c, reflected(y + i, in.height), reflected(x + j, in.width));
                total += weight;
              }
            }
            return sum / total;
          }) <= 0.501 * sample.level);
  });
}

TEST_CASE("warps read where the map points") {
  // A slope, which every kind of sampling gives back, to within its steepness.
  const auto slope = [](Long c, double y, double x) {
    return static_cast<double>(20 * c) + 2 * x + y;
  };
  const std::array<double, 1> fill{250};
  for_samples([&](const Sample& sample, const Grid& in) {
    const Tensor values = Tensor::empty({4, in.height, in.width}, DType::float64);
    for (Long i = 0; i < values.numel(); ++i) {
      const Long row = i / in.width;
      values.data<double>()[i] = slope(row / in.height, static_cast<double>(row % in.height),
                                       static_cast<double>(i % in.width));
    }
    const Tensor source = to_dtype(values, sample.image.dtype(), false);
    const auto height = static_cast<double>(in.height);
    const auto width = static_cast<double>(in.width);
    for (const Sampling sampling : {Sampling::nearest, Sampling::bilinear, Sampling::bicubic}) {
      for (const double angle : {0, 17, 270}) {
        const Tensor result = angle == 0
                                  ? affine(source, {.scale = 0.8}, sampling, fill, sample.rules)
                                  : rotate(source, {angle, true}, sampling, fill, sample.rules);
        const Grid out(result);
        const double cosine = angle == 0 ? 1.25 : std::cos(angle * std::numbers::pi / 180);
        const double sine = std::sin(angle * std::numbers::pi / 180);
        CHECK(error_of(result, [&](Long c, Long y, Long x) {
                const double right = static_cast<double>(2 * x + 1 - out.width) / 2;
                const double down = static_cast<double>(2 * y + 1 - out.height) / 2;
                const double across = cosine * right - sine * down + (width - 1) / 2;
                const double along = sine * right + cosine * down + (height - 1) / 2;
                const double depth =
                    std::min({across, along, width - 1 - across, height - 1 - along});
                return depth >= 1 ? slope(c, along, across) : depth < -2 ? 250 : out(c, y, x);
              }) <= 1.51);
      }
    }
  });
}

TEST_CASE("borders, flips and erasing move elements of every size") {
  const std::array<double, 3> fill{1, 2, 3};
  for (const DType dtype : {DType::uint8, DType::float16, DType::int32, DType::int64}) {
    for (const image::Size size : {image::Size{1, 2}, {4, 7}}) {
      const Tensor source = to_dtype(noise({3, size.height, size.width}), dtype, false);
      const Grid in(source);
      const Padding padding{-1, 2, 15, 9};
      CHECK(error_of(pad(source, padding, Border::constant, fill), [&](Long c, Long y, Long x) {
              return y >= 2 && y < 2 + in.height && x < in.width - 1 ? in(c, y - 2, x + 1)
                                                                     : fill[c];
            }) == 0);
      CHECK(error_of(pad(source, padding, Border::reflect), [&](Long c, Long y, Long x) {
              return in(c, reflected(y - 2, in.height), 1 + reflected(x, in.width - 1));
            }) == 0);
      CHECK(error_of(flip_vertically(source),
                     [&](Long c, Long y, Long x) { return in(c, in.height - 1 - y, x); }) == 0);
      const image::Rect corner{in.height - 1, 1, 1, in.width - 1};
      const Tensor patch = to_dtype(noise({3, 1, corner.width}), DType::float32, false);
      const Grid own(patch);
      CHECK(error_of(erase(source, corner, patch), [&](Long c, Long y, Long x) {
              return y == corner.top && x > 0 ? own(c, 0, x - 1) : in(c, y, x);
            }) == 0);
      CHECK(error_of(cut_mix(source, corner), [&](Long n, Long y, Long x) {
              return in(y == corner.top && x > 0 ? (n + 2) % 3 : n, y, x);
            }) == 0);
    }
  }
}

TEST_CASE("a batch is mixed with itself, in place or not") {
  for (const DType dtype : {DType::float32, DType::float64, DType::float16}) {
    const Tensor batch = to_dtype(noise({3, 67, 65}), dtype, false);
    const Grid in(batch);
    const Tensor mixed = changed({batch}, [](Tensor t) { return mix_up(std::move(t), 0.25); });
    CHECK(error_of(mixed, [&](Long n, Long y, Long x) {
            return 0.25 * in(n, y, x) + 0.75 * in((n + 2) % 3, y, x);
          }) == 0);
  }
}

TEST_CASE("memory is reused only when nobody else can see it") {
  Tensor image = noise({3, 4, 5});
  const std::byte* memory = image.raw_data();
  image = invert(std::move(image));
  CHECK(image.raw_data() == memory);
  CHECK(invert(image.narrow(0, 0, 3)).raw_data() != memory);
  CHECK(
      invert(Tensor::from_blob(image.raw_data(), DType::uint8, {3, 4, 5}, {20, 5, 1})).raw_data() !=
      memory);
}

TEST_CASE("a recipe writes the same values in every dtype and layout") {
  // Large enough to be written past the cache. The images lie in it at odd offsets.
  const Tensor batch = Tensor::empty({Long{9} << 20}, DType::uint8);
  const Tensor source = noise({11, 45, 3}).permute({2, 0, 1});
  for_targets([&] {
    for (const image::Size size : {image::Size{11, 45}, {5, 19}, {17, 70}}) {
      image::Recipe recipe = image::Recipe::identity({11, 45});
      recipe.resize(size, {});
      const Dims shape{3, size.height, size.width};
      const Tensor levels = Tensor::empty(shape, DType::uint8);
      image::render(recipe, source.contiguous(), levels);
      const Grid in(levels);
      recipe.flip_vertically();
      recipe.normalization = {{0.5F, 0.25F, 0}, {2, 1, 0.5F}};
      for (const DType dtype : {DType::uint8, DType::float32, DType::float16, DType::bfloat16}) {
        recipe.floating = dtype != DType::uint8;
        recipe.float_type = dtype;
        for (const Dims& strides : {contiguous_strides(shape), Dims{1, 3 * size.width, 3}}) {
          const Tensor target(batch.storage(), dtype, shape, strides, 5);
          std::fill_n(target.raw_data(), target.nbytes(), std::byte{0xff});
          image::render(recipe, source, target);
          CHECK(error_of(target,
                         [&](Long c, Long y, Long x) {
                           const double level = in(c, in.height - 1 - y, x);
                           return recipe.floating ? (level / 255 - recipe.normalization->mean[c]) /
                                                        recipe.normalization->deviation[c]
                                                  : level;
                         }) <= (dtype == DType::bfloat16  ? 0x1p-8
                                : dtype == DType::float16 ? 0x1p-11
                                                          : 1e-6));
        }
      }
    }
  });
}

TEST_CASE("what cannot be done is refused") {
  const Tensor image = noise({3, 4, 5});
  const std::array<double, 2> two{1, 2};
  const std::array<double, 1> large{256};
  CHECK_THROWS_AS(adjust_hue(noise({4, 2, 2}), 0.1, Rules::torch), TypeError);
  CHECK_THROWS_AS(invert(to_dtype(image, DType::int32, false)), TypeError);
  CHECK_THROWS_AS(adjust_contrast(image, NAN, Rules::torch), std::invalid_argument);
  CHECK_THROWS_AS(gaussian_blur(image, {3, 1}, {9, 1}), DataError);
  CHECK_THROWS_AS(pad(image, {-5, 0, 0, 0}, Border::edge), DataError);
  CHECK_THROWS_AS(pad(image, {INT64_MAX, 0, INT64_MAX, 0}, Border::edge), DataError);
  CHECK_THROWS_AS(pad(image, {1, 1, 1, 1}, Border::constant, two), std::invalid_argument);
  CHECK_THROWS_AS(erase(image, {0, 0, 1, 1}, large), std::invalid_argument);
  CHECK_THROWS_AS(cut_mix(image, {1, 1, 4, 1}), std::invalid_argument);
  CHECK_THROWS_AS(rotate(image, {NAN}, Sampling::nearest, {}, Rules::pillow),
                  std::invalid_argument);
  CHECK_THROWS_AS(affine(image, {.scale = 1e-300}, Sampling::nearest, {}, Rules::torch),
                  std::invalid_argument);
  CHECK_THROWS_AS(affine(Tensor::empty({1, 1, 5'000'000}, DType::uint8), {}, Sampling::nearest, {},
                         Rules::torch),
                  DataError);
  CHECK_THROWS_AS(one_hot(noise({9}), 2), DataError);
}

}  // namespace
}  // namespace hr::pixels
