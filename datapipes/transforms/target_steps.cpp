/// The transforms that look at a sample's boxes or labels: those of detection, MixUp and CutMix.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/transforms/arguments.h"
#include "datapipes/transforms/boxes.h"
#include "datapipes/transforms/scene.h"
#include "datapipes/transforms/v2.h"

namespace hr::transforms {
namespace {

namespace edit = image::edit;
using image::Box;
using image::Chance;
using image::Item;
using image::Rect;
using image::Scene;

std::vector<Box> corners_of(const Item& boxes, const char* name) {
  if (boxes.data.kind() != Value::Kind::tensor) {
    throw TypeError(fmt::format("{} needs upright bounding boxes in host memory", name));
  }
  return image::corners_of(boxes.data.as_tensor(), boxes.layout);
}

/// torchvision multiplies in float32, and truncates.
std::int64_t part_of(std::int64_t length, float share) {
  return static_cast<std::int64_t>(std::min(static_cast<float>(length) * share, 1e18F));
}

Box box_of(const Rect& crop) {
  return {static_cast<double>(crop.left), static_cast<double>(crop.top),
          static_cast<double>(crop.left + crop.width), static_cast<double>(crop.top + crop.height)};
}

bool holds_centre(const Box& crop, const Box& box) {
  const double x = (box[0] + box[2]) / 2;
  const double y = (box[1] + box[3]) / 2;
  return crop[0] < x && x < crop[2] && crop[1] < y && y < crop[3];
}

double area_of(const Box& box) {
  return std::max(box[2] - box[0], 0.0) * std::max(box[3] - box[1], 0.0);
}

double overlap(const Box& a, const Box& b) {
  const double both = area_of(
      {std::max(a[0], b[0]), std::max(a[1], b[1]), std::min(a[2], b[2]), std::min(a[3], b[3])});
  return both / (area_of(a) + area_of(b) - both);
}

std::optional<Rect> try_crop(image::Size size, const RandomIoUCropOptions& options,
                             Chance& chance) {
  const auto draw = [&] { return static_cast<float>(chance.uniform()); };
  const auto least = static_cast<float>(options.min_scale);
  const auto span = static_cast<float>(options.max_scale - options.min_scale);
  Rect crop;
  crop.width = part_of(size.width, least + span * draw());
  crop.height = part_of(size.height, least + span * draw());
  const double ratio =
      static_cast<double>(crop.width) / static_cast<double>(std::max<std::int64_t>(crop.height, 1));
  if (ratio < options.min_aspect_ratio || ratio > options.max_aspect_ratio) {
    return std::nullopt;
  }
  crop.left = part_of(size.width - crop.width, draw());
  crop.top = part_of(size.height - crop.height, draw());
  return crop;
}

std::optional<Rect> find_crop(image::Size size, const std::vector<Box>& boxes,
                              const RandomIoUCropOptions& options, Chance& chance) {
  // torchvision never gives up, and so hangs if no option is 1 and no crop can hold a box.
  constexpr int kRounds = 200;
  for (int round = 0; round < kRounds; ++round) {
    const auto option = static_cast<std::size_t>(chance.below(std::ssize(options.sampler_options)));
    const double least = options.sampler_options.at(option);
    if (least >= 1) {
      break;
    }
    for (std::int64_t trial = 0; trial < options.trials; ++trial) {
      check_cancelled();
      const std::optional<Rect> crop = try_crop(size, options, chance);
      if (crop && std::ranges::any_of(boxes, [&](const Box& box) {
            return holds_centre(box_of(*crop), box) && overlap(box_of(*crop), box) >= least;
          })) {
        return crop;
      }
    }
  }
  return std::nullopt;
}

void crop_by_overlap(Scene& scene, Chance& chance, const RandomIoUCropOptions& options) {
  const Item* first = scene.find(Kind::boxes);
  if (first == nullptr || std::ranges::none_of(scene.items(), &Item::is_image)) {
    throw TypeError("RandomIoUCrop needs an image and bounding boxes");
  }
  const std::optional<Rect> crop =
      find_crop(scene.size(), corners_of(*first, "RandomIoUCrop"), options, chance);
  if (!crop) {
    return;
  }
  for (Item& item : scene.items()) {
    const std::vector<Box> before =
        item.kind == Kind::boxes ? corners_of(item, "RandomIoUCrop") : std::vector<Box>();
    item.apply(edit::Crop{*crop});
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (!holds_centre(box_of(*crop), before[i])) {
        // The crop has made new boxes, which nobody else sees yet.
        const Tensor row = item.data.as_tensor().select(0, static_cast<std::int64_t>(i));
        std::memset(row.raw_data(), 0, row.nbytes());
      }
    }
  }
}

TransformPtr random_iou_crop(const RandomIoUCropOptions& options) {
  const Range scale{options.min_scale, options.max_scale};
  const Range ratio{options.min_aspect_ratio, options.max_aspect_ratio};
  check_range("(min_scale, max_scale)", scale, 0, 1);
  check_range("(min_aspect_ratio, max_aspect_ratio)", ratio, 0, HUGE_VAL);
  require(!options.sampler_options.empty(), "sampler_options must not be empty");
  require(options.trials > 0, "trials must be positive, not " + text_of(options.trials));
  const RandomIoUCropOptions usual;
  return as_v2(image::random_step(
      Call("RandomIoUCrop")
          .with("min_scale", options.min_scale, usual.min_scale)
          .with("max_scale", options.max_scale, usual.max_scale)
          .with("min_aspect_ratio", options.min_aspect_ratio, usual.min_aspect_ratio)
          .with("max_aspect_ratio", options.max_aspect_ratio, usual.max_aspect_ratio)
          .with("sampler_options", options.sampler_options, usual.sampler_options)
          .with("trials", options.trials, usual.trials),
      [options](Scene& scene, Chance& chance) { crop_by_overlap(scene, chance, options); }));
}

TransformPtr scale_jitter(Size target, const ScaleJitterOptions& options) {
  check_size(target);
  check_range("scale_range", options.scale_range, 0, 1e6);
  const ScaleJitterOptions usual;
  const auto body = [=](Scene& scene, Chance& chance) {
    const auto [height, width] = scene.size();
    const auto [least, most] = options.scale_range;
    const float scale = static_cast<float>(least) +
                        static_cast<float>(chance.uniform()) * static_cast<float>(most - least);
    const double fit = std::min(static_cast<double>(target.width) / static_cast<double>(height),
                                static_cast<double>(target.height) / static_cast<double>(width));
    const auto edge = [&](std::int64_t length) {
      return std::max<std::int64_t>(part_of(length, static_cast<float>(fit) * scale), 1);
    };
    scene.apply(
        edit::Resize{{edge(height), edge(width)}, {options.interpolation, options.antialias}});
  };
  return as_v2(
      image::random_step(Call("ScaleJitter")
                             .with(target)
                             .with("scale_range", options.scale_range, usual.scale_range)
                             .with("interpolation", options.interpolation, usual.interpolation)
                             .with("antialias", options.antialias, usual.antialias),
                         body));
}

void drop_bad_boxes(Scene& scene, double min_size, double min_area) {
  const Item* first = scene.find(Kind::boxes);
  require(first != nullptr, "SanitizeBoundingBoxes found no bounding boxes in the sample");
  const std::vector<Box> boxes = corners_of(*first, "SanitizeBoundingBoxes");
  const image::Size size = first->size().height > 0 ? first->size() : scene.size();
  const Box canvas = box_of({0, 0, size.height, size.width});
  const edit::Keep keep{Tensor::empty({std::ssize(boxes)}, DType::boolean)};
  std::ranges::transform(boxes, keep.kept.data<bool>(), [&](const Box& box) {
    return box[2] - box[0] >= min_size && box[3] - box[1] >= min_size && area_of(box) >= min_area &&
           box[0] >= 0 && box[1] >= 0 && box[2] <= canvas[2] && box[3] <= canvas[3];
  });
  for (Item& labels : scene.labels()) {
    if (const Dims shape = labels.shape(); shape.size() == 0 || shape[0] != std::ssize(boxes)) {
      throw std::invalid_argument(fmt::format("there are {} bounding boxes, but labels of shape {}",
                                              boxes.size(), to_string(shape)));
    }
    labels.apply(keep);
  }
  for (Item& item : scene.items()) {
    // A mask of the whole image has no row for each box.
    const bool has_rows = item.kind == Kind::mask
                              ? item.shape().size() > 2
                              : item.kind == Kind::boxes && item.data.kind() == Value::Kind::tensor;
    if (has_rows && item.shape()[0] == std::ssize(boxes)) {
      item.apply(keep);
    }
  }
}

std::string getter_text(const LabelsGetter& getter) {
  const auto* function = getter.target<decltype(&default_labels)>();
  return !getter ? "None" : function != nullptr && *function == default_labels ? "" : "<function>";
}

TransformPtr sanitize(const SanitizeBoundingBoxesOptions& options) {
  require(options.min_size >= 1, "min_size must be at least 1, not " + text_of(options.min_size));
  require(options.min_area >= 1, "min_area must be at least 1, not " + text_of(options.min_area));
  return as_v2(image::fixed_step(
      Call("SanitizeBoundingBoxes")
          .with("min_size", options.min_size, 1.0)
          .with("min_area", options.min_area, 1.0)
          .with("labels_getter", getter_text(options.labels_getter), std::string()),
      [size = options.min_size, area = options.min_area](Scene& scene) {
        drop_bad_boxes(scene, size, area);
      },
      options.labels_getter));
}

/// The number of classes.
std::int64_t check_batch(Scene& scene, const std::string& name,
                         std::optional<std::int64_t> classes) {
  require(scene.labels().size() == 1, name + " needs one tensor of labels");
  const Dims labels = scene.labels()[0].shape();
  require(labels.size() == 1 || (labels.size() == 2 && labels[1] > 0),
          name + " needs labels of shape [N] or [N, classes], not " + to_string(labels));
  require(labels.size() == 2 || classes, name + " needs num_classes for labels of shape [N]");
  require(labels.size() == 1 || classes.value_or(labels[1]) == labels[1],
          fmt::format("num_classes is {}, but the labels have the shape {}", text_of(classes),
                      to_string(labels)));
  require(!scene.items().empty(), name + " found no images beside the labels");
  for (const Item& item : scene.items()) {
    require(item.is_image() && item.kind != Kind::picture,
            name + " takes no PIL images, masks or bounding boxes");
    const Dims shape = item.shape();
    require(shape.size() >= 4 && shape[0] == labels[0],
            fmt::format("{} needs a batch of shape [{}, C, H, W], as there are {} labels, not {}",
                        name, labels[0], labels[0], to_string(shape)));
  }
  return labels.size() == 2 ? labels[1] : *classes;
}

/// Gives the share of each image that is left.
double paste_patch(Scene& scene, Chance& chance, double weight) {
  const auto [height, width] = scene.size();
  const std::int64_t x = chance.below(width);
  const std::int64_t y = chance.below(height);
  const double reach = std::sqrt(1 - weight) / 2;
  const auto across = static_cast<std::int64_t>(reach * static_cast<double>(width));
  const auto down = static_cast<std::int64_t>(reach * static_cast<double>(height));
  Rect patch{std::max<std::int64_t>(y - down, 0), std::max<std::int64_t>(x - across, 0)};
  patch.height = std::min(y + down, height) - patch.top;
  patch.width = std::min(x + across, width) - patch.left;
  scene.apply(edit::Paste{patch});
  return 1 - static_cast<double>(patch.height * patch.width) / static_cast<double>(height * width);
}

TransformPtr mix(const std::string& name, const MixOptions& options, bool cuts) {
  require(options.alpha >= 1e-30 && options.alpha <= 1e30,
          "alpha must be positive and finite, not " + text_of(options.alpha));
  require(options.num_classes.value_or(1) > 0,
          "num_classes must be positive, not " + text_of(options.num_classes));
  return as_v2(image::random_step(
      Call(name)
          .with("alpha", options.alpha, 1.0)
          .with("num_classes", options.num_classes, MixOptions().num_classes)
          .with("labels_getter", getter_text(options.labels_getter), std::string()),
      [=](Scene& scene, Chance& chance) {
        const std::int64_t classes = check_batch(scene, name, options.num_classes);
        double weight = chance.beta(options.alpha);
        if (cuts) {
          weight = paste_patch(scene, chance, weight);
        } else {
          scene.apply(edit::Blend{weight});
        }
        scene.labels()[0].apply(edit::Blend{weight, classes});
      },
      options.labels_getter));
}

}  // namespace

RandomIoUCrop::RandomIoUCrop(const RandomIoUCropOptions& options)
    : Step(random_iou_crop(options)) {}

ScaleJitter::ScaleJitter(Size target_size, const ScaleJitterOptions& options)
    : Step(scale_jitter(target_size, options)) {}

SanitizeBoundingBoxes::SanitizeBoundingBoxes(const SanitizeBoundingBoxesOptions& options)
    : Step(sanitize(options)) {}

MixUp::MixUp(const MixOptions& options) : Step(mix("MixUp", options, false)) {}

CutMix::CutMix(const MixOptions& options) : Step(mix("CutMix", options, true)) {}

}  // namespace hr::transforms
