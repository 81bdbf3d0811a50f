/// The transforms that change an image's type, dtype or layout. See transforms.h and v2.h.
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "datapipes/transforms/arguments.h"
#include "datapipes/transforms/scene.h"
#include "datapipes/transforms/v2.h"

namespace hr::transforms {
namespace {

namespace edit = image::edit;
using image::Dialect;
using image::Item;
using image::Scene;

/// In the second dialect it changes only the `kinds` given.
TransformPtr becoming(const char* name, edit::Become::Form form, std::vector<Kind> kinds) {
  return image::fixed_step(Call(name), [form, kinds = std::move(kinds)](Scene& scene) {
    for (Item& item : scene.items()) {
      if (scene.dialect() == Dialect::v1 || std::ranges::count(kinds, item.kind) > 0) {
        item.apply(edit::Become{form});
      }
    }
  });
}

TransformPtr convert_image_dtype(DType dtype) {
  return image::fixed_step(Call("ConvertImageDtype").with(dtype), [dtype](Scene& scene) {
    const bool first = scene.dialect() == Dialect::v1;
    for (Item& item : scene.items()) {
      if (item.kind != Kind::picture) {
        item.apply(edit::Cast{dtype, first ? image::Scaling::divide : image::Scaling::multiply});
      } else if (first) {
        throw TypeError("ConvertImageDtype needs a tensor; put PILToTensor before it");
      }
    }
  });
}

TransformPtr to_dtype(const std::string& text, std::map<Kind, std::optional<DType>> dtypes,
                      bool scale) {
  return as_v2(image::fixed_step(
      Call("ToDtype").with(text).with("scale", scale, false),
      [dtypes = std::move(dtypes), scale](Scene& scene) {
        for (Item& item : scene.items()) {
          if (item.kind == Kind::picture) {
            continue;
          }
          const auto found = dtypes.find(item.kind == Kind::decoded ? Kind::image : item.kind);
          if (found == dtypes.end()) {
            throw std::invalid_argument("ToDtype has no dtype for " + text_of(item.kind) +
                                        "; \"others\" may name one, or None");
          }
          if (found->second) {
            item.apply(edit::Cast{*found->second,
                                  scale ? image::Scaling::multiply : image::Scaling::none});
          }
        }
      }));
}

TransformPtr to_dtype(std::map<Kind, std::optional<DType>> dtypes, bool scale) {
  std::string text;
  for (const auto& [kind, dtype] : dtypes) {
    text += (text.empty() ? "" : ", ") + text_of(kind) + ": " + text_of(dtype);
  }
  return to_dtype("{" + text + "}", std::move(dtypes), scale);
}

TransformPtr normalize(std::vector<float> mean, std::vector<float> deviation) {
  const auto [fewer, more] = std::minmax({mean.size(), deviation.size()});
  require(fewer == 1 || (fewer == more && fewer > 0),
          fmt::format("mean and std need a number for each channel, but have {} and {}",
                      mean.size(), deviation.size()));
  require(std::ranges::count(deviation, 0.0F) == 0, "std must not hold a zero");
  std::string description =
      fmt::format("Normalize([{}], [{}])", fmt::join(mean, ", "), fmt::join(deviation, ", "));
  return image::fixed_step(std::move(description),
                           [mean = std::move(mean), deviation = std::move(deviation)](
                               Scene& scene) { scene.apply(edit::Normalize{mean, deviation}); });
}

}  // namespace

ToTensor::ToTensor()
    : Step(becoming("ToTensor", edit::Become::floats, {Kind::picture, Kind::decoded})) {}

PILToTensor::PILToTensor()
    : Step(becoming("PILToTensor", edit::Become::tensor, {Kind::picture, Kind::decoded})) {}

ToPILImage::ToPILImage()
    : Step(becoming("ToPILImage", edit::Become::picture,
                    {Kind::decoded, Kind::tensor, Kind::image})) {}

ToChannelsLast::ToChannelsLast()
    : Step(becoming("ToChannelsLast", edit::Become::channels_last,
                    {Kind::picture, Kind::decoded, Kind::tensor, Kind::image})) {}

ToImage::ToImage()
    : Step(as_v2(becoming("ToImage", edit::Become::image,
                          {Kind::picture, Kind::decoded, Kind::tensor}))) {}

ToPureTensor::ToPureTensor()
    : Step(as_v2(
          becoming("ToPureTensor", edit::Become::plain, {Kind::image, Kind::mask, Kind::boxes}))) {}

ConvertImageDtype::ConvertImageDtype(DType dtype) : Step(convert_image_dtype(dtype)) {}

ToDtype::ToDtype(DType dtype, bool scale)
    : Step(to_dtype(
          text_of(dtype),
          {{Kind::tensor, dtype}, {Kind::image, dtype}, {Kind::mask, {}}, {Kind::boxes, {}}},
          scale)) {}

ToDtype::ToDtype(std::map<Kind, std::optional<DType>> dtypes, bool scale)
    : Step(to_dtype(std::move(dtypes), scale)) {}

Normalize::Normalize(std::vector<float> mean, std::vector<float> std)
    : Step(normalize(std::move(mean), std::move(std))) {}

}  // namespace hr::transforms
