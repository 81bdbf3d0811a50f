/// RandAugment (Cubuk et al., 2020), TrivialAugment (Müller and Hutter, 2021) and AutoAugment
/// (Cubuk et al., 2019), with the operations and magnitudes that torchvision gives them.
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numbers>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/transforms/arguments.h"
#include "datapipes/transforms/augmentations.h"
#include "datapipes/transforms/scene.h"

namespace hr::transforms {
namespace {

namespace edit = image::edit;
using edit::Tone;
using image::Chance;
using image::Dialect;
using image::Scene;

/// In the order in which torchvision numbers them. Those up to `sharpness` have a sign, and those
/// up to `solarize` a magnitude. Only AutoAugment inverts.
enum Op : std::uint8_t {
  identity,
  shear_x,
  shear_y,
  translate_x,
  translate_y,
  rotate,
  brightness,
  color,
  contrast,
  sharpness,
  posterize,
  solarize,
  autocontrast,
  equalize,
  invert,
};

bool has_sign(Op op) {
  return op != identity && op <= sharpness;
}

struct Space {
  std::int64_t bins;
  bool wide;
  pixels::Sampling sampling;
  Fill fill;
};

Space space_of(std::int64_t bins, bool wide, InterpolationMode mode, const Fill& fill) {
  require(bins >= 2, "num_magnitude_bins must be at least 2, not " + text_of(bins));
  check_fill(fill);
  return {bins, wide, sampling_of(mode), fill};
}

/// An element of `torch.linspace`, to the bit, since magnitudes are truncated and compared.
double spaced(double first, double last, std::int64_t count, std::int64_t index) {
  const auto start = static_cast<float>(first);
  const auto end = static_cast<float>(last);
  const float step = (end - start) / static_cast<float>(count - 1);
  return index < count / 2 ? std::fma(step, static_cast<float>(index), start)
                           : std::fma(-step, static_cast<float>(count - 1 - index), end);
}

void perform(Scene& scene, const Space& space, Op op, std::int64_t bin, bool negative) {
  const auto up_to = [&](double usual, double wide) {
    return spaced(0, space.wide ? wide : usual, space.bins, bin) * (negative ? -1 : 1);
  };
  const auto shift = [&](std::int64_t edge) {
    return std::trunc(up_to(150.0 / 331.0 * static_cast<double>(edge), 32));
  };
  const auto warp = [&](const auto& map) {
    scene.apply(edit::Warp{map, space.sampling, &space.fill});
  };
  const double slant = std::atan(up_to(0.3, 0.99)) * (180 / std::numbers::pi);
  const double factor = 1 + up_to(0.9, 0.99);
  switch (op) {
    case identity:
      return;
    case shear_x:
      return warp(pixels::Affine{.shear = {slant, 0}, .center = pixels::Point{}});
    case shear_y:
      return warp(pixels::Affine{.shear = {0, slant}, .center = pixels::Point{}});
    case translate_x:
      return warp(pixels::Affine{.translate = {shift(scene.size().width), 0}});
    case translate_y:
      return warp(pixels::Affine{.translate = {0, shift(scene.size().height)}});
    case rotate:
      return warp(pixels::Rotation{.angle = up_to(30, 135)});
    case brightness:
      return scene.apply(Tone{Tone::brightness, factor});
    case color:
      return scene.apply(Tone{Tone::saturation, factor});
    case contrast:
      return scene.apply(Tone{Tone::contrast, factor});
    case sharpness:
      return scene.apply(Tone{Tone::sharpness, factor});
    case posterize: {
      const auto per_bit =
          static_cast<float>(static_cast<double>(space.bins - 1) / (space.wide ? 6 : 4));
      return scene.apply(
          Tone{Tone::posterize, 8 - std::nearbyint(static_cast<float>(bin) / per_bit)});
    }
    case solarize: {
      const double top = scene.items()[0].floating() ? 1 : 255;
      return scene.apply(Tone{Tone::solarize, scene.dialect() == Dialect::v1
                                                  ? spaced(top, 0, space.bins, bin)
                                                  : top * spaced(1, 0, space.bins, bin)});
    }
    case autocontrast:
      return scene.apply(Tone{Tone::autocontrast});
    case equalize:
      return scene.apply(Tone{Tone::equalize});
    case invert:
      return scene.apply(Tone{Tone::invert});
  }
}

void check_scene(Scene& scene, const char* name) {
  if (scene.items().size() != 1 || !scene.items()[0].is_image()) {
    throw TypeError(fmt::format("{} needs exactly one image, and no masks or boxes", name));
  }
}

bool draw_sign(const Scene& scene, Op op, Chance& chance) {
  return has_sign(op) &&
         (scene.dialect() == Dialect::v1 ? chance.below(2) == 1 : chance.uniform() <= 0.5);
}

TransformPtr rand_augment(const RandAugmentOptions& options) {
  const Space space =
      space_of(options.num_magnitude_bins, false, options.interpolation, options.fill);
  require(options.num_ops >= 0, "num_ops must not be negative, but is " + text_of(options.num_ops));
  require(options.magnitude >= 0 && options.magnitude < space.bins,
          fmt::format("magnitude must be from 0 to {}, not {}", space.bins - 1, options.magnitude));
  const RandAugmentOptions usual;
  return image::random_step(
      Call("RandAugment")
          .with("num_ops", options.num_ops, usual.num_ops)
          .with("magnitude", options.magnitude, usual.magnitude)
          .with("num_magnitude_bins", space.bins, usual.num_magnitude_bins)
          .with("interpolation", options.interpolation, usual.interpolation)
          .with("fill", options.fill, usual.fill),
      [space, count = options.num_ops, bin = options.magnitude](Scene& scene, Chance& chance) {
        check_scene(scene, "RandAugment");
        for (std::int64_t i = 0; i < count; ++i) {
          check_cancelled();
          const auto op = static_cast<Op>(chance.below(invert));
          perform(scene, space, op, bin, draw_sign(scene, op, chance));
        }
      });
}

TransformPtr trivial_augment(const TrivialAugmentWideOptions& options) {
  const Space space =
      space_of(options.num_magnitude_bins, true, options.interpolation, options.fill);
  const TrivialAugmentWideOptions usual;
  return image::random_step(Call("TrivialAugmentWide")
                                .with("num_magnitude_bins", space.bins, usual.num_magnitude_bins)
                                .with("interpolation", options.interpolation, usual.interpolation)
                                .with("fill", options.fill, usual.fill),
                            [space](Scene& scene, Chance& chance) {
                              check_scene(scene, "TrivialAugmentWide");
                              const auto op = static_cast<Op>(chance.below(invert));
                              const std::int64_t bin =
                                  op != identity && op <= solarize ? chance.below(space.bins) : 0;
                              perform(scene, space, op, bin, draw_sign(scene, op, chance));
                            });
}

/// An operation, its probability in tenths, and its magnitude out of ten bins.
struct Move {
  Op op;
  int tenths;
  int bin = 0;
};

/// Twenty-five pairs of moves, as the paper's search found them.
using Policy = std::array<Move, 50>;

// clang-format off
constexpr Policy kImagenet{{
    {posterize, 4, 8}, {rotate, 6, 9}, {solarize, 6, 5}, {autocontrast, 6},
    {equalize, 8}, {equalize, 6}, {posterize, 6, 7}, {posterize, 6, 6},
    {equalize, 4}, {solarize, 2, 4}, {equalize, 4}, {rotate, 8, 8},
    {solarize, 6, 3}, {equalize, 6}, {posterize, 8, 5}, {equalize, 10},
    {rotate, 2, 3}, {solarize, 6, 8}, {equalize, 6}, {posterize, 4, 6},
    {rotate, 8, 8}, {color, 4, 0}, {rotate, 4, 9}, {equalize, 6},
    {equalize, 0}, {equalize, 8}, {invert, 6}, {equalize, 10},
    {color, 6, 4}, {contrast, 10, 8}, {rotate, 8, 8}, {color, 10, 2},
    {color, 8, 8}, {solarize, 8, 7}, {sharpness, 4, 7}, {invert, 6},
    {shear_x, 6, 5}, {equalize, 10}, {color, 4, 0}, {equalize, 6},
    {equalize, 4}, {solarize, 2, 4}, {solarize, 6, 5}, {autocontrast, 6},
    {invert, 6}, {equalize, 10}, {color, 6, 4}, {contrast, 10, 8},
    {equalize, 8}, {equalize, 6},
}};
constexpr Policy kCifar10{{
    {invert, 1}, {contrast, 2, 6}, {rotate, 7, 2}, {translate_x, 3, 9},
    {sharpness, 8, 1}, {sharpness, 9, 3}, {shear_y, 5, 8}, {translate_y, 7, 9},
    {autocontrast, 5}, {equalize, 9}, {shear_y, 2, 7}, {posterize, 3, 7},
    {color, 4, 3}, {brightness, 6, 7}, {sharpness, 3, 9}, {brightness, 7, 9},
    {equalize, 6}, {equalize, 5}, {contrast, 6, 7}, {sharpness, 6, 5},
    {color, 7, 7}, {translate_x, 5, 8}, {equalize, 3}, {autocontrast, 4},
    {translate_y, 4, 3}, {sharpness, 2, 6}, {brightness, 9, 6}, {color, 2, 8},
    {solarize, 5, 2}, {invert, 0}, {equalize, 2}, {autocontrast, 6},
    {equalize, 2}, {equalize, 6}, {color, 9, 9}, {equalize, 6},
    {autocontrast, 8}, {solarize, 2, 8}, {brightness, 1, 3}, {color, 7, 0},
    {solarize, 4, 5}, {autocontrast, 9}, {translate_y, 9, 9}, {translate_y, 7, 9},
    {autocontrast, 9}, {solarize, 8, 3}, {equalize, 8}, {invert, 1},
    {translate_y, 7, 9}, {autocontrast, 9},
}};
constexpr Policy kSvhn{{
    {shear_x, 9, 4}, {invert, 2}, {shear_y, 9, 8}, {invert, 7},
    {equalize, 6}, {solarize, 6, 6}, {invert, 9}, {equalize, 6},
    {equalize, 6}, {rotate, 9, 3}, {shear_x, 9, 4}, {autocontrast, 8},
    {shear_y, 9, 8}, {invert, 4}, {shear_y, 9, 5}, {solarize, 2, 6},
    {invert, 9}, {autocontrast, 8}, {equalize, 6}, {rotate, 9, 3},
    {shear_x, 9, 4}, {solarize, 3, 3}, {shear_y, 8, 8}, {invert, 7},
    {equalize, 9}, {translate_y, 6, 6}, {invert, 9}, {equalize, 6},
    {contrast, 3, 3}, {rotate, 8, 4}, {invert, 8}, {translate_y, 0, 2},
    {shear_y, 7, 6}, {solarize, 4, 8}, {invert, 6}, {rotate, 8, 4},
    {shear_y, 3, 7}, {translate_x, 9, 3}, {shear_x, 1, 6}, {invert, 6},
    {solarize, 7, 2}, {translate_y, 6, 7}, {shear_y, 8, 4}, {invert, 8},
    {shear_x, 7, 9}, {translate_y, 8, 3}, {shear_y, 8, 5}, {autocontrast, 7},
    {shear_x, 7, 2}, {invert, 1},
}};
// clang-format on

void follow(Scene& scene, Chance& chance, const Space& space, const Policy& policy) {
  check_scene(scene, "AutoAugment");
  const Move* pair = &policy.at(2 * static_cast<std::size_t>(chance.below(25)));
  if (scene.dialect() == Dialect::v2) {
    for (const Move& move : {pair[0], pair[1]}) {
      if (chance.uniform() <= move.tenths / 10.0) {
        perform(scene, space, move.op, move.bin, draw_sign(scene, move.op, chance));
      }
    }
    return;
  }
  const std::array draws{chance.uniform(), chance.uniform()};
  const std::array signs{chance.below(2), chance.below(2)};
  for (std::size_t i = 0; i < 2; ++i) {
    if (draws[i] <= pair[i].tenths / 10.0) {
      perform(scene, space, pair[i].op, pair[i].bin, signs[i] == 0);
    }
  }
}

TransformPtr auto_augment(const AutoAugmentOptions& options) {
  static constexpr std::array kNames{"imagenet", "cifar10", "svhn"};
  static constexpr std::array kPolicies{&kImagenet, &kCifar10, &kSvhn};
  const auto index = static_cast<std::size_t>(options.policy);
  const Space space = space_of(10, false, options.interpolation, options.fill);
  const AutoAugmentOptions usual;
  return image::random_step(Call("AutoAugment")
                                .with(std::string(kNames.at(index)))
                                .with("interpolation", options.interpolation, usual.interpolation)
                                .with("fill", options.fill, usual.fill),
                            [space, index](Scene& scene, Chance& chance) {
                              follow(scene, chance, space, *kPolicies[index]);
                            });
}

}  // namespace

RandAugment::RandAugment(const RandAugmentOptions& options) : Step(rand_augment(options)) {}

TrivialAugmentWide::TrivialAugmentWide(const TrivialAugmentWideOptions& options)
    : Step(trivial_augment(options)) {}

AutoAugment::AutoAugment(const AutoAugmentOptions& options) : Step(auto_augment(options)) {}

}  // namespace hr::transforms
