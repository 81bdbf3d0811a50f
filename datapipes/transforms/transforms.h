/// Image transforms with torchvision's arguments, rounding and sampling.
///
/// They take a lazy image, on which they record themselves where they can, or a tensor of shape
/// [..., H, W]. Constructors throw std::invalid_argument for an argument that cannot work.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "datapipes/transforms/augmentations.h"
#include "datapipes/transforms/interpolation.h"
#include "datapipes/transforms/step.h"

namespace hr::transforms {

/// The steps in order, with the draws that each would have as a `map` of its own.
class Compose : public Step {
 public:
  explicit Compose(std::vector<TransformPtr> steps);
  explicit Compose(std::initializer_list<TransformPtr> steps)
      : Compose(std::vector<TransformPtr>(steps)) {}
};

/// With probability `p`, all of the steps.
class RandomApply : public Step {
 public:
  explicit RandomApply(std::vector<TransformPtr> steps, double p = 0.5);
};

/// One of the steps. `p` has a weight for each, or is empty for equal ones.
class RandomChoice : public Step {
 public:
  explicit RandomChoice(std::vector<TransformPtr> steps, std::vector<double> p = {});
};

/// All of the steps, in a random order.
class RandomOrder : public Step {
 public:
  explicit RandomOrder(std::vector<TransformPtr> steps);
};

/// A list of what each of `views` makes of the image, which is decoded once. Each has draws of
/// its own, also where one is given twice.
class MultiCrop : public Step {
 public:
  explicit MultiCrop(std::vector<TransformPtr> views);
};

/// A function, which is given images as plain tensors.
class Lambda : public Step {
 public:
  explicit Lambda(std::function<Value(Value)> function);
};

/// Changes nothing.
class Identity : public Step {
 public:
  Identity();
};

struct RandomResizedCropOptions {
  /// The bounds of the crop's share of the area, and of its width over its height.
  Range scale{0.08, 1.0};
  Range ratio{3.0 / 4.0, 4.0 / 3.0};
  InterpolationMode interpolation = InterpolationMode::bilinear;
  bool antialias = true;
};

/// A random rectangle, resized to `size`. If ten tries do not fit, it takes the centre.
class RandomResizedCrop : public Step {
 public:
  explicit RandomResizedCrop(Size size, const RandomResizedCropOptions& options = {});
};

/// With probability `p`, exchanges left and right.
class RandomHorizontalFlip : public Step {
 public:
  explicit RandomHorizontalFlip(double p = 0.5);
};

/// With probability `p`, exchanges top and bottom.
class RandomVerticalFlip : public Step {
 public:
  explicit RandomVerticalFlip(double p = 0.5);
};

struct ResizeOptions {
  InterpolationMode interpolation = InterpolationMode::bilinear;

  /// A bound on the longer edge, where `size` is one number.
  std::optional<std::int64_t> max_size;
  bool antialias = true;
};

/// Resizes to `size`. One number is the shorter edge, and keeps the proportions.
class Resize : public Step {
 public:
  explicit Resize(Size size, const ResizeOptions& options = {});

  /// So that the longer edge is `max_size`.
  Resize(std::nullopt_t size, const ResizeOptions& options);
};

/// The middle of the image, padded with zeros if the image is smaller than `size`.
class CenterCrop : public Step {
 public:
  explicit CenterCrop(Size size);
};

/// New pixels are the fill, the edge's, or a mirror image: without the edge, or with it.
enum class PaddingMode : std::uint8_t { constant, edge, reflect, symmetric };

/// For all sides; for left and right, then top and bottom; or for left, top, right and bottom.
struct Padding {
  Padding(std::int64_t all = 0) : Padding(all, all) {}
  Padding(std::int64_t across, std::int64_t down) : Padding(across, down, across, down) {}
  Padding(std::int64_t before, std::int64_t above, std::int64_t after, std::int64_t below)
      : left(before), top(above), right(after), bottom(below) {}

  std::int64_t left;
  std::int64_t top;
  std::int64_t right;
  std::int64_t bottom;
};

struct PadOptions {
  Fill fill = 0;
  PaddingMode padding_mode = PaddingMode::constant;
};

/// A negative padding cuts.
class Pad : public Step {
 public:
  explicit Pad(Padding padding, const PadOptions& options = {});
};

struct RandomCropOptions {
  Padding padding;
  bool pad_if_needed = false;
  Fill fill = 0;
  PaddingMode padding_mode = PaddingMode::constant;
};

/// A rectangle of `size`, at a random place in the padded image.
class RandomCrop : public Step {
 public:
  explicit RandomCrop(Size size, const RandomCropOptions& options = {});
};

struct RandomRotationOptions {
  InterpolationMode interpolation = InterpolationMode::nearest;
  bool expand = false;

  /// x and y, from the top left corner. The middle if absent.
  std::optional<std::pair<double, double>> center;
  Fill fill = 0;
};

/// Turns the image anticlockwise, by an angle that is drawn from `degrees`.
class RandomRotation : public Step {
 public:
  explicit RandomRotation(Range degrees, const RandomRotationOptions& options = {});
};

struct RandomAffineOptions {
  /// The largest shifts, as shares of the width and of the height.
  std::optional<std::pair<double, double>> translate;
  std::optional<Range> scale;

  /// In degrees: none, a range along x, or that and a range along y.
  std::vector<double> shear;
  InterpolationMode interpolation = InterpolationMode::nearest;
  Fill fill = 0;
  std::optional<std::pair<double, double>> center;
};

/// A random turn, shift, scaling and shear, on a canvas of the same size.
class RandomAffine : public Step {
 public:
  explicit RandomAffine(Range degrees, const RandomAffineOptions& options = {});
};

/// uint8 becomes float32 in [0, 1]. Other tensors stay as they are.
class ToTensor : public Step {
 public:
  ToTensor();
};

/// The image as a tensor, with its dtype as it is.
class PILToTensor : public Step {
 public:
  PILToTensor();
};

/// Makes [1 or 3, H, W], uint8 or floats in [0, 1], a picture, which follows Pillow's arithmetic.
class ToPILImage : public Step {
 public:
  ToPILImage();
};

/// Changes the dtype, and maps the range of the one to that of the other.
class ConvertImageDtype : public Step {
 public:
  explicit ConvertImageDtype(DType dtype);
};

/// Asks that the image, and its batch, have the channels innermost in memory. The shape stays.
class ToChannelsLast : public Step {
 public:
  ToChannelsLast();
};

/// (x - mean) / std on floats, with a number for each channel or one for all.
class Normalize : public Step {
 public:
  Normalize(std::vector<float> mean, std::vector<float> std);
};

}  // namespace hr::transforms
