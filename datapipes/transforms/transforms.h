/// Image transforms with torchvision's arguments, rounding and sampling.
///
/// They take a lazy image, on which they only record themselves, or a tensor of shape
/// [..., H, W]. Constructors throw std::invalid_argument for an argument that cannot work.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "datapipes/model/transform.h"
#include "datapipes/transforms/interpolation.h"

namespace hr::transforms {

/// One number, or {height, width}.
struct Size {
  Size(std::int64_t edge) : height(edge), width(edge), single(true) {}
  Size(std::int64_t rows, std::int64_t columns) : height(rows), width(columns), single(false) {}

  std::int64_t height;
  std::int64_t width;
  bool single;
};

/// What the transforms below are: a handle that converts to the TransformPtr of `map`.
class Step {
 public:
  operator TransformPtr() const { return transform_; }

  /// Transforms one image outside a pipe. The result is a plain tensor.
  Value operator()(Value image, std::uint64_t seed = 0) const;

 protected:
  explicit Step(TransformPtr transform) : transform_(std::move(transform)) {}

 private:
  TransformPtr transform_;
};

/// The steps in order, with the draws that each would have as a `map` of its own.
class Compose : public Step {
 public:
  explicit Compose(std::vector<TransformPtr> steps);
  explicit Compose(std::initializer_list<TransformPtr> steps)
      : Compose(std::vector<TransformPtr>(steps)) {}
};

struct RandomResizedCropOptions {
  /// The bounds of the crop's share of the area, and of its width over its height.
  std::pair<double, double> scale{0.08, 1.0};
  std::pair<double, double> ratio{3.0 / 4.0, 4.0 / 3.0};
  InterpolationMode interpolation = InterpolationMode::bilinear;
  bool antialias = true;
};

/// A random rectangle, resized to `size`. If ten tries do not fit, it takes the centre.
class RandomResizedCrop : public Step {
 public:
  explicit RandomResizedCrop(Size size, const RandomResizedCropOptions& options = {});
};

class RandomHorizontalFlip : public Step {
 public:
  explicit RandomHorizontalFlip(double p = 0.5);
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
};

/// The middle of the image, padded with zeros if the image is smaller than `size`.
class CenterCrop : public Step {
 public:
  explicit CenterCrop(Size size);
};

/// uint8 becomes float32 in [0, 1]. Other tensors stay as they are.
class ToTensor : public Step {
 public:
  ToTensor();
};

/// (x - mean) / std on float32, with a number for each channel or one for all.
class Normalize : public Step {
 public:
  Normalize(std::vector<float> mean, std::vector<float> std);
};

}  // namespace hr::transforms
