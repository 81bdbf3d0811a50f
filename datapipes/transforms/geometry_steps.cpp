/// The transforms that move pixels.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/limits.h"
#include "datapipes/transforms/arguments.h"
#include "datapipes/transforms/scene.h"
#include "datapipes/transforms/transforms.h"

namespace hr::transforms {
namespace {

namespace edit = image::edit;
using image::Chance;
using image::Dialect;
using image::Rect;
using image::Scene;

Rect resized_crop_region(image::Size size, const RandomResizedCropOptions& options,
                         Chance& chance) {
  const auto [tall, wide] = options.ratio;
  const auto height = static_cast<double>(size.height);
  const auto width = static_cast<double>(size.width);
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = height * width * chance.uniform(options.scale.first, options.scale.second);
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

TransformPtr random_resized_crop(Size size, const RandomResizedCropOptions& options) {
  check_size(size);
  check_range("scale", options.scale, 0, kUnbounded);
  check_range("ratio", options.ratio, 0, kUnbounded);
  require(options.ratio.first > 0, "ratio must be positive, not " + text_of(options.ratio));
  const RandomResizedCropOptions usual;
  return image::random_step(
      Call("RandomResizedCrop")
          .with(size)
          .with("scale", options.scale, usual.scale)
          .with("ratio", options.ratio, usual.ratio)
          .with("interpolation", options.interpolation, usual.interpolation)
          .with("antialias", options.antialias, usual.antialias),
      [=](Scene& scene, Chance& chance) {
        scene.apply(edit::Crop{resized_crop_region(scene.size(), options, chance)});
        scene.apply(
            edit::Resize{{size.height, size.width}, {options.interpolation, options.antialias}});
      });
}

TransformPtr flip(const char* name, double p, bool vertically) {
  check_probability(p);
  return image::random_step(Call(name).with(p), [=](Scene& scene, Chance& chance) {
    if (chance.uniform() < p) {
      scene.apply(edit::Flip{vertically});
    }
  });
}

image::Size resized_size(image::Size from, const std::optional<Size>& size,
                         std::optional<std::int64_t> max_size) {
  if (size && !size->single) {
    return {size->height, size->width};
  }
  std::int64_t shorter = std::min(from.height, from.width);
  std::int64_t longer = std::max(from.height, from.width);
  if (size) {
    longer = size->height * longer / shorter;
    shorter = size->height;
  }
  if (max_size && (!size || longer > *max_size)) {
    shorter = *max_size * shorter / longer;
    longer = *max_size;
  }
  return from.width <= from.height ? image::Size{longer, shorter} : image::Size{shorter, longer};
}

TransformPtr resize(const std::optional<Size>& size, const ResizeOptions& options) {
  require(size || options.max_size, "max_size must be given if size is not");
  check_size(size ? *size : Size(*options.max_size, 1));
  if (size && options.max_size) {
    require(size->single, "max_size needs a size of one number, not " + text_of(size));
    require(*options.max_size > size->height,
            fmt::format("max_size must be greater than size, but {} is not greater than {}",
                        *options.max_size, size->height));
  }
  const ResizeOptions usual;
  return image::fixed_step(Call("Resize")
                               .with(size)
                               .with("interpolation", options.interpolation, usual.interpolation)
                               .with("max_size", options.max_size, usual.max_size)
                               .with("antialias", options.antialias, usual.antialias),
                           [=](Scene& scene) {
                             for (image::Item& item : scene.items()) {
                               const image::Size from =
                                   item.size().height > 0 ? item.size() : scene.size();
                               item.apply(edit::Resize{resized_size(from, size, options.max_size),
                                                       {options.interpolation, options.antialias}});
                             }
                           });
}

TransformPtr center_crop(Size size) {
  check_size(size);
  return image::fixed_step(Call("CenterCrop").with(size), [=](Scene& scene) {
    // An odd pixel of padding goes after the image.
    const auto offset = [](std::int64_t excess) {
      return excess < 0 ? excess / 2 : rounded(static_cast<double>(excess) / 2);
    };
    for (image::Item& item : scene.items()) {
      const image::Size from = item.size();
      item.apply(edit::Crop{{offset(from.height - size.height), offset(from.width - size.width),
                             size.height, size.width}});
    }
  });
}

std::string padding_text(const Padding& padding) {
  return fmt::format("({}, {}, {}, {})", padding.left, padding.top, padding.right, padding.bottom);
}

std::string mode_text(PaddingMode mode) {
  static constexpr std::array kNames{"constant", "edge", "reflect", "symmetric"};
  return kNames.at(static_cast<std::size_t>(mode));
}

pixels::Padding checked(const Padding& padding) {
  const auto limit = static_cast<std::int64_t>(limits().image_pixels);
  const auto [least, most] =
      std::minmax({padding.left, padding.top, padding.right, padding.bottom});
  require(least >= -limit && most <= limit,
          "no image can have a padding of " + padding_text(padding));
  return {padding.left, padding.top, padding.right, padding.bottom};
}

void add_border(Scene& scene, const pixels::Padding& sides, PaddingMode mode, const Fill& fill) {
  if (sides.left != 0 || sides.top != 0 || sides.right != 0 || sides.bottom != 0) {
    scene.apply(edit::Pad{sides, static_cast<pixels::Border>(mode), &fill});
  }
}

TransformPtr pad(Padding padding, const PadOptions& options) {
  check_fill(options.fill);
  const PadOptions usual;
  return image::fixed_step(
      Call("Pad")
          .with(padding_text(padding))
          .with("fill", options.fill, usual.fill)
          .with("padding_mode", mode_text(options.padding_mode), mode_text(usual.padding_mode)),
      [options, sides = checked(padding)](Scene& scene) {
        add_border(scene, sides, options.padding_mode, options.fill);
      });
}

void crop_at_random(Scene& scene, Chance& chance, Size size, const pixels::Padding& sides,
                    const RandomCropOptions& options) {
  image::Size room = scene.size();
  room.height += sides.top + sides.bottom - size.height;
  room.width += sides.left + sides.right - size.width;
  const std::int64_t across = options.pad_if_needed ? std::max<std::int64_t>(-room.width, 0) : 0;
  const std::int64_t down = options.pad_if_needed ? std::max<std::int64_t>(-room.height, 0) : 0;
  room = {room.height + 2 * down, room.width + 2 * across};
  if (room.height < 0 || room.width < 0) {
    throw std::invalid_argument(
        fmt::format("RandomCrop cannot take ({}, {}) from an image of ({}, {}); see pad_if_needed",
                    size.height, size.width, size.height + room.height, size.width + room.width));
  }
  const bool first = scene.dialect() == Dialect::v1;
  if (first) {
    add_border(scene, sides, options.padding_mode, options.fill);
    add_border(scene, {across, 0, across, 0}, options.padding_mode, options.fill);
    add_border(scene, {0, down, 0, down}, options.padding_mode, options.fill);
  } else {
    add_border(scene,
               {sides.left + across, sides.top + down, sides.right + across, sides.bottom + down},
               options.padding_mode, options.fill);
  }
  if (room != image::Size{}) {
    const std::int64_t top = first || room.height > 0 ? chance.below(room.height + 1) : 0;
    const std::int64_t left = first || room.width > 0 ? chance.below(room.width + 1) : 0;
    scene.apply(edit::Crop{{top, left, size.height, size.width}});
  }
}

TransformPtr random_crop(Size size, const RandomCropOptions& options) {
  check_size(size);
  check_fill(options.fill);
  const RandomCropOptions usual;
  return image::random_step(
      Call("RandomCrop")
          .with(size)
          .with("padding", padding_text(options.padding), padding_text(usual.padding))
          .with("pad_if_needed", options.pad_if_needed, usual.pad_if_needed)
          .with("fill", options.fill, usual.fill)
          .with("padding_mode", mode_text(options.padding_mode), mode_text(usual.padding_mode)),
      [size, options, sides = checked(options.padding)](Scene& scene, Chance& chance) {
        crop_at_random(scene, chance, size, sides, options);
      });
}

std::optional<pixels::Point> centre_of(const std::optional<std::pair<double, double>>& center) {
  if (!center) {
    return std::nullopt;
  }
  require(std::isfinite(center->first) && std::isfinite(center->second),
          "center must be finite, not " + text_of(center));
  return pixels::Point{center->first, center->second};
}

TransformPtr random_rotation(Range degrees, const RandomRotationOptions& options) {
  check_range("degrees", degrees, -kUnbounded, kUnbounded);
  check_fill(options.fill);
  const pixels::Sampling sampling = sampling_of(options.interpolation);
  const std::optional<pixels::Point> center = centre_of(options.center);
  const RandomRotationOptions usual;
  return image::random_step(
      Call("RandomRotation")
          .with(degrees)
          .with("interpolation", options.interpolation, usual.interpolation)
          .with("expand", options.expand, usual.expand)
          .with("center", options.center, usual.center)
          .with("fill", options.fill, usual.fill),
      [=](Scene& scene, Chance& chance) {
        const double angle = chance.uniform(degrees.first, degrees.second);
        scene.apply(
            edit::Warp{pixels::Rotation{angle, options.expand, center}, sampling, &options.fill});
      });
}

pixels::Affine draw_affine(image::Size size, Range degrees, const RandomAffineOptions& options,
                           Chance& chance) {
  pixels::Affine map{.angle = chance.uniform(degrees.first, degrees.second)};
  if (options.translate) {
    const double across = options.translate->first * static_cast<double>(size.width);
    const double down = options.translate->second * static_cast<double>(size.height);
    map.translate[0] = std::nearbyint(chance.uniform(-across, across));
    map.translate[1] = std::nearbyint(chance.uniform(-down, down));
  }
  if (options.scale) {
    map.scale = chance.uniform(options.scale->first, options.scale->second);
  }
  for (std::size_t axis = 0; axis < options.shear.size() / 2; ++axis) {
    map.shear.at(axis) = chance.uniform(options.shear[2 * axis], options.shear[2 * axis + 1]);
  }
  return map;
}

TransformPtr random_affine(Range degrees, const RandomAffineOptions& options) {
  check_range("degrees", degrees, -kUnbounded, kUnbounded);
  check_fill(options.fill);
  const auto [across, down] = options.translate.value_or(Range());
  require(across >= 0 && across <= 1 && down >= 0 && down <= 1,
          "translate must be from 0 to 1, not " + text_of(options.translate));
  if (options.scale) {
    check_range("scale", *options.scale, 0, kUnbounded);
    require(options.scale->first > 0, "scale must be positive, not " + text_of(options.scale));
  }
  const std::vector<double>& shear = options.shear;
  require(shear.size() % 2 == 0 && shear.size() <= 4,
          "shear must be two or four numbers, not " + text_of(shear));
  for (std::size_t i = 0; i < shear.size(); i += 2) {
    check_range("shear", {shear[i], shear[i + 1]}, -kUnbounded, kUnbounded);
  }
  const pixels::Sampling sampling = sampling_of(options.interpolation);
  const std::optional<pixels::Point> center = centre_of(options.center);
  const RandomAffineOptions usual;
  return image::random_step(Call("RandomAffine")
                                .with(degrees)
                                .with("translate", options.translate, usual.translate)
                                .with("scale", options.scale, usual.scale)
                                .with("shear", shear, usual.shear)
                                .with("interpolation", options.interpolation, usual.interpolation)
                                .with("fill", options.fill, usual.fill)
                                .with("center", options.center, usual.center),
                            [=](Scene& scene, Chance& chance) {
                              pixels::Affine map =
                                  draw_affine(scene.size(), degrees, options, chance);
                              map.center = center;
                              scene.apply(edit::Warp{map, sampling, &options.fill});
                            });
}

}  // namespace

RandomResizedCrop::RandomResizedCrop(Size size, const RandomResizedCropOptions& options)
    : Step(random_resized_crop(size, options)) {}

RandomHorizontalFlip::RandomHorizontalFlip(double p)
    : Step(flip("RandomHorizontalFlip", p, false)) {}

RandomVerticalFlip::RandomVerticalFlip(double p) : Step(flip("RandomVerticalFlip", p, true)) {}

Resize::Resize(Size size, const ResizeOptions& options) : Step(resize(size, options)) {}

Resize::Resize(std::nullopt_t size, const ResizeOptions& options) : Step(resize(size, options)) {}

CenterCrop::CenterCrop(Size size) : Step(center_crop(size)) {}

Pad::Pad(Padding padding, const PadOptions& options) : Step(pad(padding, options)) {}

RandomCrop::RandomCrop(Size size, const RandomCropOptions& options)
    : Step(random_crop(size, options)) {}

RandomRotation::RandomRotation(Range degrees, const RandomRotationOptions& options)
    : Step(random_rotation(degrees, options)) {}

RandomAffine::RandomAffine(Range degrees, const RandomAffineOptions& options)
    : Step(random_affine(degrees, options)) {}

}  // namespace hr::transforms
