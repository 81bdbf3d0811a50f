/// The transforms that change colours, and the policies that pick among many. See transforms.h.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "datapipes/transforms/interpolation.h"
#include "datapipes/transforms/step.h"

namespace hr::transforms {

/// The ranges of three factors, such as {0.6, 1.4}, and of a shift in hue within {-0.5, 0.5}.
struct ColorJitterOptions {
  Range brightness{1, 1};
  Range contrast{1, 1};
  Range saturation{1, 1};
  Range hue{0, 0};
};

/// The four changes, in a random order.
class ColorJitter : public Step {
 public:
  explicit ColorJitter(const ColorJitterOptions& options = {});
};

/// The luminance, as one channel or as three equal ones.
class Grayscale : public Step {
 public:
  explicit Grayscale(std::int64_t num_output_channels = 1);
};

/// Keeps the number of channels.
class RandomGrayscale : public Step {
 public:
  explicit RandomGrayscale(double p = 0.1);
};

/// `kernel_size` is odd, and as in torchvision a pair is {across, down}.
class GaussianBlur : public Step {
 public:
  explicit GaussianBlur(Size kernel_size, Range sigma = {0.1, 2});
};

/// Inverts the levels from `threshold` up, which is in the image's own scale.
class RandomSolarize : public Step {
 public:
  explicit RandomSolarize(double threshold, double p = 0.5);
};

/// With probability `p`, keeps only the highest `bits` of each level.
class RandomPosterize : public Step {
 public:
  explicit RandomPosterize(std::int64_t bits, double p = 0.5);
};

/// With probability `p`, blurs for a factor below 1 and sharpens for one above.
class RandomAdjustSharpness : public Step {
 public:
  explicit RandomAdjustSharpness(double sharpness_factor, double p = 0.5);
};

/// With probability `p`, the negative.
class RandomInvert : public Step {
 public:
  explicit RandomInvert(double p = 0.5);
};

/// With probability `p`, flattens the histogram of each channel.
class RandomEqualize : public Step {
 public:
  explicit RandomEqualize(double p = 0.5);
};

/// With probability `p`, stretches each channel over the whole range.
class RandomAutocontrast : public Step {
 public:
  explicit RandomAutocontrast(double p = 0.5);
};

struct RandomErasingOptions {
  double p = 0.5;

  /// The bounds of the rectangle's share of the area, and of its height over its width.
  Range scale{0.02, 0.33};
  Range ratio{0.3, 3.3};

  /// One number, one for each channel, or none for normal noise.
  std::vector<double> value{0};
};

/// Fills a random rectangle.
class RandomErasing : public Step {
 public:
  explicit RandomErasing(const RandomErasingOptions& options = {});
};

struct RandAugmentOptions {
  std::int64_t num_ops = 2;
  std::int64_t magnitude = 9;
  std::int64_t num_magnitude_bins = 31;
  InterpolationMode interpolation = InterpolationMode::nearest;
  Fill fill;
};

/// `num_ops` changes that are drawn at random, all of one magnitude.
class RandAugment : public Step {
 public:
  explicit RandAugment(const RandAugmentOptions& options = {});
};

struct TrivialAugmentWideOptions {
  std::int64_t num_magnitude_bins = 31;
  InterpolationMode interpolation = InterpolationMode::nearest;
  Fill fill;
};

/// One change and its magnitude, both drawn at random.
class TrivialAugmentWide : public Step {
 public:
  explicit TrivialAugmentWide(const TrivialAugmentWideOptions& options = {});
};

/// The dataset that a policy was learned on.
enum class AutoAugmentPolicy : std::uint8_t { imagenet, cifar10, svhn };

struct AutoAugmentOptions {
  AutoAugmentPolicy policy = AutoAugmentPolicy::imagenet;
  InterpolationMode interpolation = InterpolationMode::nearest;
  Fill fill;
};

/// One of a policy's pairs of changes, drawn at random.
class AutoAugment : public Step {
 public:
  explicit AutoAugment(const AutoAugmentOptions& options = {});
};

}  // namespace hr::transforms
