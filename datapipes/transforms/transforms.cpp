#include "datapipes/transforms/transforms.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "base/limits.h"
#include "base/text.h"
#include "datapipes/transforms/geometric_step.h"
#include "value/object.h"

namespace hr::transforms {
namespace {

using image::Chance;
using image::GeometricStep;
using image::Placement;
using image::Rect;

void require(bool condition, const std::string& message) {
  if (!condition) {
    throw std::invalid_argument(message);
  }
}

std::string text_of(const Size& size) {
  return size.single ? std::to_string(size.height)
                     : fmt::format("({}, {})", size.height, size.width);
}

Size checked(const Size& size) {
  const auto limit = static_cast<std::int64_t>(limits().image_pixels);
  require(size.height > 0 && size.width > 0 && size.height <= limit / size.width,
          fmt::format("size must be positive and make at most {} pixels, not {}",
                      with_commas(limits().image_pixels), text_of(size)));
  return size;
}

/// Python's `round`: halves go to the even neighbour.
std::int64_t rounded(double value) {
  return std::llrint(std::min(value, 1e18));
}

class ComposeStep final : public Transform {
 public:
  explicit ComposeStep(std::vector<TransformPtr> steps) : steps_(std::move(steps)) {
    for (const TransformPtr& step : steps_) {
      require(step != nullptr, "Compose was given a null transform");
      random_steps_ += step->random_steps();
    }
  }

  Value apply(Value input, const Draws& draws) const override {
    int drawn = 0;
    for (const TransformPtr& step : steps_) {
      input = step->apply(std::move(input), draws.after(drawn));
      drawn += step->random_steps();
    }
    return input;
  }

  std::string describe() const override {
    std::string text;
    for (const TransformPtr& step : steps_) {
      text += (text.empty() ? "" : ", ") + step->describe();
    }
    return "Compose(" + text + ")";
  }

  int random_steps() const override { return random_steps_; }
  bool foreign() const override { return std::ranges::any_of(steps_, &Transform::foreign); }

 private:
  std::vector<TransformPtr> steps_;
  int random_steps_ = 0;
};

class RandomResizedCropStep final : public GeometricStep {
 public:
  RandomResizedCropStep(Size size, const RandomResizedCropOptions& options)
      : size_(checked(size)), options_(options) {
    const auto [least, most] = options.scale;
    require(least >= 0 && least <= most && std::isfinite(most),
            fmt::format("scale must be (min, max) and not negative, not ({}, {})", least, most));
    const auto [tall, wide] = options.ratio;
    require(tall > 0 && tall <= wide && std::isfinite(wide),
            fmt::format("ratio must be (min, max) and positive, not ({}, {})", tall, wide));
  }

  Placement place(image::Size size, Chance& chance) const override {
    return {.crop = choose(size, chance),
            .resize = image::Size{size_.height, size_.width},
            .filter = {options_.interpolation, options_.antialias}};
  }

  std::string describe() const override { return "RandomResizedCrop(" + text_of(size_) + ")"; }
  int random_steps() const override { return 1; }

 private:
  Rect choose(image::Size size, Chance& chance) const {
    const auto [tall, wide] = options_.ratio;
    const auto height = static_cast<double>(size.height);
    const auto width = static_cast<double>(size.width);
    for (int attempt = 0; attempt < 10; ++attempt) {
      const double area =
          height * width * chance.uniform(options_.scale.first, options_.scale.second);
      const double ratio = std::exp(chance.uniform(std::log(tall), std::log(wide)));
      Rect crop{0, 0, rounded(std::sqrt(area / ratio)), rounded(std::sqrt(area * ratio))};
      if (crop.height > 0 && crop.height <= size.height && crop.width > 0 &&
          crop.width <= size.width) {
        crop.top = chance.below(size.height - crop.height + 1);
        crop.left = chance.below(size.width - crop.width + 1);
        return crop;
      }
    }
    image::Size centre = size;
    if (width / height < tall) {
      centre.height = std::max<std::int64_t>(rounded(width / tall), 1);
    } else if (width / height > wide) {
      centre.width = std::max<std::int64_t>(rounded(height * wide), 1);
    }
    return {(size.height - centre.height) / 2, (size.width - centre.width) / 2, centre.height,
            centre.width};
  }

  Size size_;
  RandomResizedCropOptions options_;
};

class FlipStep final : public GeometricStep {
 public:
  explicit FlipStep(double p) : p_(p) {
    require(p >= 0 && p <= 1, fmt::format("p must be from 0 to 1, not {}", p));
  }

  Placement place(image::Size /*size*/, Chance& chance) const override {
    return {.flip = chance.uniform(0, 1) < p_};
  }

  std::string describe() const override { return fmt::format("RandomHorizontalFlip({})", p_); }
  int random_steps() const override { return 1; }

 private:
  double p_;
};

class ResizeStep final : public GeometricStep {
 public:
  ResizeStep(Size size, const ResizeOptions& options) : size_(checked(size)), options_(options) {
    if (options.max_size) {
      require(size.single, "max_size needs a size of one number, not " + text_of(size));
      require(*options.max_size > size.height,
              fmt::format("max_size must be greater than size, but {} is not greater than {}",
                          *options.max_size, size.height));
    }
  }

  Placement place(image::Size size, Chance& /*chance*/) const override {
    return {.resize = target(size), .filter = {options_.interpolation, options_.antialias}};
  }

  std::string describe() const override { return "Resize(" + text_of(size_) + ")"; }

 private:
  image::Size target(image::Size size) const {
    if (!size_.single) {
      return {size_.height, size_.width};
    }
    std::int64_t shorter = size_.height;
    std::int64_t longer =
        shorter * std::max(size.height, size.width) / std::min(size.height, size.width);
    if (options_.max_size && longer > *options_.max_size) {
      shorter = *options_.max_size * shorter / longer;
      longer = *options_.max_size;
    }
    return size.width <= size.height ? image::Size{longer, shorter} : image::Size{shorter, longer};
  }

  Size size_;
  ResizeOptions options_;
};

class CenterCropStep final : public GeometricStep {
 public:
  explicit CenterCropStep(Size size) : size_(checked(size)) {}

  Placement place(image::Size size, Chance& /*chance*/) const override {
    return {.crop = Rect{offset(size.height - size_.height), offset(size.width - size_.width),
                         size_.height, size_.width}};
  }

  std::string describe() const override { return "CenterCrop(" + text_of(size_) + ")"; }

 private:
  /// An odd pixel of padding goes after the image.
  static std::int64_t offset(std::int64_t excess) {
    return excess < 0 ? excess / 2 : rounded(static_cast<double>(excess) / 2);
  }

  Size size_;
};

class ToTensorStep final : public Transform {
 public:
  Value apply(Value input, const Draws& /*draws*/) const override {
    return image::as_floats(std::move(input));
  }
  std::string describe() const override { return "ToTensor()"; }
};

class NormalizeStep final : public Transform {
 public:
  NormalizeStep(std::vector<float> mean, std::vector<float> deviation)
      : mean_(std::move(mean)), deviation_(std::move(deviation)) {
    const auto [fewer, more] = std::minmax({mean_.size(), deviation_.size()});
    require(fewer == 1 || (fewer == more && fewer > 0),
            fmt::format("mean and std need a number for each channel, but have {} and {}",
                        mean_.size(), deviation_.size()));
    require(std::ranges::count(deviation_, 0.0F) == 0, "std must not hold a zero");
  }

  Value apply(Value input, const Draws& /*draws*/) const override {
    return image::normalized(input, mean_, deviation_);
  }

  std::string describe() const override {
    return fmt::format("Normalize([{}], [{}])", fmt::join(mean_, ", "),
                       fmt::join(deviation_, ", "));
  }

 private:
  std::vector<float> mean_;
  std::vector<float> deviation_;
};

}  // namespace

Value Step::operator()(Value image, std::uint64_t seed) const {
  return materialized(transform_->apply(std::move(image), Draws(epoch_key(seed, 0), 0, 0)));
}

Compose::Compose(std::vector<TransformPtr> steps)
    : Step(std::make_shared<ComposeStep>(std::move(steps))) {}

RandomResizedCrop::RandomResizedCrop(Size size, const RandomResizedCropOptions& options)
    : Step(std::make_shared<RandomResizedCropStep>(size, options)) {}

RandomHorizontalFlip::RandomHorizontalFlip(double p) : Step(std::make_shared<FlipStep>(p)) {}

Resize::Resize(Size size, const ResizeOptions& options)
    : Step(std::make_shared<ResizeStep>(size, options)) {}

CenterCrop::CenterCrop(Size size) : Step(std::make_shared<CenterCropStep>(size)) {}

ToTensor::ToTensor() : Step(std::make_shared<ToTensorStep>()) {}

Normalize::Normalize(std::vector<float> mean, std::vector<float> std)
    : Step(std::make_shared<NormalizeStep>(std::move(mean), std::move(std))) {}

}  // namespace hr::transforms
