/// The transforms of torchvision.transforms.v2, which take a whole sample of nested tuples and
/// dicts, and give its images, masks and boxes one draw. A plain tensor counts as an image only if
/// it is the first, and there is no decoded image. `map(t, {"jpg", "boxes"})` hands them the
/// fields together.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "datapipes/transforms/targets.h"
#include "datapipes/transforms/transforms.h"

namespace hr::transforms {

/// Marks an image as one, so that it is told from the other tensors of its sample.
class ToImage : public Step {
 public:
  ToImage();
};

/// Makes images, masks and boxes plain tensors.
class ToPureTensor : public Step {
 public:
  ToPureTensor();
};

/// With `scale`, the range of an image's dtype is mapped to that of the new one.
class ToDtype : public Step {
 public:
  /// For images alone.
  explicit ToDtype(DType dtype, bool scale = false);

  /// A kind with no dtype stays as it is. One that is not listed is an error.
  explicit ToDtype(std::map<Kind, std::optional<DType>> dtypes, bool scale = false);
};

struct RandomIoUCropOptions {
  double min_scale = 0.3;
  double max_scale = 1;
  double min_aspect_ratio = 0.5;
  double max_aspect_ratio = 2;

  /// The overlap that some box must have with the crop is one of these. 1 means no crop.
  std::vector<double> sampler_options{0, 0.1, 0.3, 0.5, 0.7, 0.9, 1};
  std::int64_t trials = 40;
};

/// The crop of SSD. Boxes whose centre it misses become zeros, for SanitizeBoundingBoxes to remove.
class RandomIoUCrop : public Step {
 public:
  explicit RandomIoUCrop(const RandomIoUCropOptions& options = {});
};

struct ScaleJitterOptions {
  Range scale_range{0.1, 2};
  InterpolationMode interpolation = InterpolationMode::bilinear;
  bool antialias = true;
};

/// Fits the image into `target_size`, which torchvision reads as {width, height}, times a scale.
class ScaleJitter : public Step {
 public:
  explicit ScaleJitter(Size target_size, const ScaleJitterOptions& options = {});
};

struct SanitizeBoundingBoxesOptions {
  double min_size = 1;
  double min_area = 1;

  /// Null if there are no labels.
  LabelsGetter labels_getter = default_labels;
};

/// Removes boxes that are too small or off the canvas, with their labels and masks.
class SanitizeBoundingBoxes : public Step {
 public:
  explicit SanitizeBoundingBoxes(const SanitizeBoundingBoxesOptions& options = {});
};

struct MixOptions {
  double alpha = 1;

  /// Needed where the labels are numbers of classes.
  std::optional<std::int64_t> num_classes;
  LabelsGetter labels_getter = default_labels;
};

/// Blends each sample of a batch with the one before it. The labels become [N, classes].
class MixUp : public Step {
 public:
  explicit MixUp(const MixOptions& options = {});
};

/// Pastes into each sample of a batch a rectangle of the one before it.
class CutMix : public Step {
 public:
  explicit CutMix(const MixOptions& options = {});
};

namespace v2 {

/// A transform of the first version, with the same arguments, on whole samples.
template <class First>
class Joint : public First {
 public:
  using First::First;

  operator TransformPtr() const { return as_v2(First::operator TransformPtr()); }
  Value operator()(Value sample, std::uint64_t seed = 0) const {
    return transforms::Compose({TransformPtr(*this)})(std::move(sample), seed);
  }
};

/// These are described in transforms.h, in augmentations.h and above.
using AutoAugment = Joint<transforms::AutoAugment>;
using CenterCrop = Joint<transforms::CenterCrop>;
using ColorJitter = Joint<transforms::ColorJitter>;
using Compose = Joint<transforms::Compose>;
using ConvertImageDtype = Joint<transforms::ConvertImageDtype>;
using GaussianBlur = Joint<transforms::GaussianBlur>;
using Grayscale = Joint<transforms::Grayscale>;
using Identity = Joint<transforms::Identity>;
using Lambda = Joint<transforms::Lambda>;
using MultiCrop = Joint<transforms::MultiCrop>;
using Normalize = Joint<transforms::Normalize>;
using PILToTensor = Joint<transforms::PILToTensor>;
using Pad = Joint<transforms::Pad>;
using RandAugment = Joint<transforms::RandAugment>;
using RandomAdjustSharpness = Joint<transforms::RandomAdjustSharpness>;
using RandomAffine = Joint<transforms::RandomAffine>;
using RandomApply = Joint<transforms::RandomApply>;
using RandomAutocontrast = Joint<transforms::RandomAutocontrast>;
using RandomChoice = Joint<transforms::RandomChoice>;
using RandomCrop = Joint<transforms::RandomCrop>;
using RandomEqualize = Joint<transforms::RandomEqualize>;
using RandomErasing = Joint<transforms::RandomErasing>;
using RandomGrayscale = Joint<transforms::RandomGrayscale>;
using RandomHorizontalFlip = Joint<transforms::RandomHorizontalFlip>;
using RandomInvert = Joint<transforms::RandomInvert>;
using RandomOrder = Joint<transforms::RandomOrder>;
using RandomPosterize = Joint<transforms::RandomPosterize>;
using RandomResizedCrop = Joint<transforms::RandomResizedCrop>;
using RandomRotation = Joint<transforms::RandomRotation>;
using RandomSolarize = Joint<transforms::RandomSolarize>;
using RandomVerticalFlip = Joint<transforms::RandomVerticalFlip>;
using Resize = Joint<transforms::Resize>;
using ToChannelsLast = Joint<transforms::ToChannelsLast>;
using ToPILImage = Joint<transforms::ToPILImage>;
using ToTensor = Joint<transforms::ToTensor>;
using TrivialAugmentWide = Joint<transforms::TrivialAugmentWide>;

using transforms::CutMix;
using transforms::MixUp;
using transforms::RandomIoUCrop;
using transforms::SanitizeBoundingBoxes;
using transforms::ScaleJitter;
using transforms::ToDtype;
using transforms::ToImage;
using transforms::ToPureTensor;

}  // namespace v2
}  // namespace hr::transforms
