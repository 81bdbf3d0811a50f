/// The transforms that change pixels where they are.
#include <fmt/core.h>

#include <array>
#include <cmath>

#include "datapipes/transforms/arguments.h"
#include "datapipes/transforms/augmentations.h"
#include "datapipes/transforms/scene.h"

namespace hr::transforms {
namespace {

namespace edit = image::edit;
using edit::Tone;
using image::Chance;
using image::Scene;

TransformPtr color_jitter(const ColorJitterOptions& options) {
  check_range("brightness", options.brightness, 0, kUnbounded);
  check_range("contrast", options.contrast, 0, kUnbounded);
  check_range("saturation", options.saturation, 0, kUnbounded);
  check_range("hue", options.hue, -0.5, 0.5);
  const ColorJitterOptions usual;
  // Both are in the order of Tone::Operation.
  const std::array ranges{options.brightness, options.contrast, options.saturation, options.hue};
  const std::array idle{usual.brightness, usual.contrast, usual.saturation, usual.hue};
  const auto body = [=](Scene& scene, Chance& chance) {
    const std::vector<std::size_t> order = chance.order(4, image::Dialect::v2);
    std::array<double, 4> amounts{};
    for (std::size_t i = 0; i < 4; ++i) {
      amounts[i] = ranges[i] == idle[i] ? 0 : chance.uniform(ranges[i].first, ranges[i].second);
    }
    for (const std::size_t i : order) {
      if (ranges.at(i) != idle[i]) {
        scene.apply(Tone{static_cast<Tone::Operation>(i), amounts[i]});
      }
    }
  };
  return image::random_step(Call("ColorJitter")
                                .with("brightness", options.brightness, usual.brightness)
                                .with("contrast", options.contrast, usual.contrast)
                                .with("saturation", options.saturation, usual.saturation)
                                .with("hue", options.hue, usual.hue),
                            body);
}

TransformPtr grayscale(std::int64_t channels) {
  require(channels == 1 || channels == 3,
          "num_output_channels must be 1 or 3, not " + text_of(channels));
  return image::fixed_step(Call("Grayscale").with(channels), [=](Scene& scene) {
    scene.apply(Tone{Tone::grayscale, static_cast<double>(channels)});
  });
}

TransformPtr sometimes(Call call, double p, std::function<void(Scene&, Chance&)> body) {
  check_probability(p);
  return image::random_step(call.with("p", text_of(p), std::string()),
                            [p, body = std::move(body)](Scene& scene, Chance& chance) {
                              if (chance.uniform() < p) {
                                body(scene, chance);
                              }
                            });
}

TransformPtr sometimes(const Call& call, double p, Tone tone) {
  return sometimes(call, p, [tone](Scene& scene, Chance& /*chance*/) { scene.apply(tone); });
}

void make_gray(Scene& scene, Chance& /*chance*/) {
  scene.apply(Tone{Tone::grayscale, static_cast<double>(scene.channels())});
}

TransformPtr gaussian_blur(Size kernel, Range sigma) {
  require(kernel.height > 0 && kernel.width > 0 && kernel.height % 2 == 1 && kernel.width % 2 == 1,
          "kernel_size must be odd and positive, not " + text_of(kernel));
  check_range("sigma", sigma, 0, kUnbounded);
  require(sigma.first > 0, "sigma must be positive, not " + text_of(sigma));
  return image::random_step(
      Call("GaussianBlur").with(kernel).with("sigma", sigma, Range(0.1, 2)),
      [=](Scene& scene, Chance& chance) {
        const double drawn = chance.uniform(sigma.first, sigma.second);
        scene.apply(edit::Blur{{kernel.height, drawn}, {kernel.width, drawn}});
      });
}

Tone checked(const char* name, Tone tone, double least, double most) {
  require(tone.amount >= least && tone.amount <= most,
          fmt::format("{} cannot be {}", name, tone.amount));
  return tone;
}

void erase_at_random(Scene& scene, Chance& chance, const RandomErasingOptions& options) {
  const std::int64_t channels = scene.channels();
  if (options.value.size() > 1 && std::ssize(options.value) != channels) {
    throw std::invalid_argument(
        fmt::format("RandomErasing has {} values for {} channels", options.value.size(), channels));
  }
  const auto [height, width] = scene.size();
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = static_cast<double>(height * width) *
                        chance.uniform(options.scale.first, options.scale.second);
    const double ratio =
        std::exp(chance.uniform(std::log(options.ratio.first), std::log(options.ratio.second)));
    image::Rect region{0, 0, rounded(std::sqrt(area * ratio)), rounded(std::sqrt(area / ratio))};
    if (region.height < height && region.width < width) {
      const Tensor noise = options.value.empty()
                               ? chance.normals({channels, region.height, region.width})
                               : Tensor();
      region.top = chance.below(height - region.height + 1);
      region.left = chance.below(width - region.width + 1);
      if (region.height > 0 && region.width > 0) {
        scene.apply(edit::Erase{region, options.value, noise});
      }
      return;
    }
  }
}

TransformPtr random_erasing(const RandomErasingOptions& options) {
  check_range("scale", options.scale, 0, 1);
  check_range("ratio", options.ratio, 0, kUnbounded);
  require(options.ratio.first > 0, "ratio must be positive, not " + text_of(options.ratio));
  const RandomErasingOptions usual;
  return sometimes(Call("RandomErasing")
                       .with("scale", options.scale, usual.scale)
                       .with("ratio", options.ratio, usual.ratio)
                       .with("value", options.value.empty() ? "random" : text_of(options.value),
                             text_of(usual.value)),
                   options.p, [options](Scene& scene, Chance& chance) {
                     erase_at_random(scene, chance, options);
                   });
}

}  // namespace

ColorJitter::ColorJitter(const ColorJitterOptions& options) : Step(color_jitter(options)) {}

Grayscale::Grayscale(std::int64_t num_output_channels) : Step(grayscale(num_output_channels)) {}

RandomGrayscale::RandomGrayscale(double p)
    : Step(sometimes(Call("RandomGrayscale"), p, make_gray)) {}

GaussianBlur::GaussianBlur(Size kernel_size, Range sigma)
    : Step(gaussian_blur(kernel_size, sigma)) {}

RandomSolarize::RandomSolarize(double threshold, double p)
    : Step(sometimes(Call("RandomSolarize").with(threshold), p,
                     checked("threshold", {Tone::solarize, threshold}, -kUnbounded, kUnbounded))) {}

RandomPosterize::RandomPosterize(std::int64_t bits, double p)
    : Step(sometimes(
          Call("RandomPosterize").with(bits), p,
          checked("bits, from 0 to 8,", {Tone::posterize, static_cast<double>(bits)}, 0, 8))) {}

RandomAdjustSharpness::RandomAdjustSharpness(double sharpness_factor, double p)
    : Step(sometimes(
          Call("RandomAdjustSharpness").with(sharpness_factor), p,
          checked("sharpness_factor", {Tone::sharpness, sharpness_factor}, 0, kUnbounded))) {}

RandomInvert::RandomInvert(double p)
    : Step(sometimes(Call("RandomInvert"), p, Tone{Tone::invert})) {}

RandomEqualize::RandomEqualize(double p)
    : Step(sometimes(Call("RandomEqualize"), p, Tone{Tone::equalize})) {}

RandomAutocontrast::RandomAutocontrast(double p)
    : Step(sometimes(Call("RandomAutocontrast"), p, Tone{Tone::autocontrast})) {}

RandomErasing::RandomErasing(const RandomErasingOptions& options) : Step(random_erasing(options)) {}

}  // namespace hr::transforms
