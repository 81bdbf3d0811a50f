#include "python/bindings/transforms_by_name.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>
#include <utility>

#include "base/text.h"
#include "datapipes/transforms/spectrogram.h"
#include "datapipes/transforms/v2.h"

namespace hr::python {
namespace {

namespace edit = image::edit;
namespace T = transforms;

constexpr std::array<std::string_view, 4> kBorders{"constant", "edge", "reflect", "symmetric"};
constexpr std::array<std::string_view, 3> kPolicies{"imagenet", "cifar10", "svhn"};

template <class Enum>
Enum named(const Value& name, int count) {
  for (int number = 0; number < count; ++number) {
    if (name_of(static_cast<Enum>(number)) == name.as_string()) {
      return static_cast<Enum>(number);
    }
  }
  throw std::invalid_argument("there is no such thing as " + quote(name.as_string()));
}

template <class Enum>
Enum listed(const Value& name, std::span<const std::string_view> names) {
  return static_cast<Enum>(std::ranges::find(names, name.as_string()) - names.begin());
}

/// An argument, read as one of the types that the constructors take.
class Argument {
 public:
  explicit Argument(const Value& value) : value_(value) {}

  double real() const { return value_.as_double(); }
  std::int64_t whole() const { return value_.as_int(); }
  bool truth() const { return value_.as_bool(); }
  DType dtype() const { return named<DType>(value_, kDTypeCount); }
  T::Range range() const { return {value_[0].as_double(), value_[1].as_double()}; }
  T::PaddingMode border() const { return listed<T::PaddingMode>(value_, kBorders); }
  T::AutoAugmentPolicy policy() const { return listed<T::AutoAugmentPolicy>(value_, kPolicies); }

  T::InterpolationMode mode() const {
    return named<T::InterpolationMode>(value_, T::kInterpolationModeCount);
  }

  std::optional<std::int64_t> whole_or_none() const {
    return value_.is_none() ? std::nullopt : std::optional(whole());
  }

  std::optional<double> real_or_none() const {
    return value_.is_none() ? std::nullopt : std::optional(real());
  }

  template <class Enum>
  Enum numbered() const {
    return static_cast<Enum>(whole());
  }

  std::optional<T::Range> range_or_none() const {
    return value_.is_none() ? std::nullopt : std::optional(range());
  }

  T::Size size() const {
    return value_.items().size() == 1 ? T::Size(value_[0].as_int())
                                      : T::Size(value_[0].as_int(), value_[1].as_int());
  }

  T::Padding padding() const {
    return {value_[0].as_int(), value_[1].as_int(), value_[2].as_int(), value_[3].as_int()};
  }

  template <class Number = double>
  std::vector<Number> numbers() const {
    std::vector<Number> all;
    for (const Value& number : value_.items()) {
      all.push_back(static_cast<Number>(number.as_double()));
    }
    return all;
  }

  /// The levels, and a list of (kind, levels).
  T::Fill fill() const {
    T::Fill fill;
    fill.levels = Argument(value_[0]).numbers();
    for (const Value& pair : value_[1].items()) {
      fill.by_kind[static_cast<T::Kind>(pair[0].as_int())] = Argument(pair[1]).numbers();
    }
    return fill;
  }

  std::map<T::Kind, std::optional<DType>> dtypes() const {
    std::map<T::Kind, std::optional<DType>> all;
    for (const Value& pair : value_.items()) {
      all[static_cast<T::Kind>(pair[0].as_int())] =
          pair[1].is_none() ? std::nullopt : std::optional(Argument(pair[1]).dtype());
    }
    return all;
  }

  Value::Kind kind() const { return value_.kind(); }

 private:
  const Value& value_;
};

struct Given {
  Argument operator[](std::size_t index) const { return Argument(arguments[index]); }

  const Value& arguments;
  std::vector<TransformPtr> steps;
  T::LabelsGetter getter;
};

struct Maker {
  std::string_view name;
  TransformPtr (*make)(const Given& a);
};

// The name of a class, and the arguments of its constructor in terms of `a`.
#define HR_MAKER(Name, ...)                                                                     \
  Maker {                                                                                       \
    #Name, []([[maybe_unused]] const Given& a) -> TransformPtr { return T::Name(__VA_ARGS__); } \
  }

TransformPtr resize(const Given& a) {
  const T::ResizeOptions options{a[1].mode(), a[2].whole_or_none(), a[3].truth()};
  return a[0].kind() == Value::Kind::none ? T::Resize(std::nullopt, options)
                                          : T::Resize(a[0].size(), options);
}

TransformPtr to_dtype(const Given& a) {
  return a[0].kind() == Value::Kind::string ? T::ToDtype(a[0].dtype(), a[1].truth())
                                            : T::ToDtype(a[0].dtypes(), a[1].truth());
}

T::SpectrogramOptions framing(const Given& a) {
  return {a[0].whole(),
          a[1].whole(),
          a[2].whole(),
          a[3].whole(),
          a[4].numbers(),
          a[5].real_or_none(),
          a[6].numbered<T::SpectrumScale>(),
          a[7].truth(),
          a[8].numbered<T::SignalPadding>(),
          a[9].truth()};
}

/// ((image, annotations), target) becomes (image, target), and the image stays encoded.
class Retarget final : public Transform {
 public:
  Value apply(Value input, const Draws& /*draws*/) const override {
    return tuple_of(std::move(input[0][0]), std::move(input[1]));
  }
  std::string describe() const override { return "retarget"; }
};

constexpr std::array kMakers{
    Maker{"retarget", [](const Given&) -> TransformPtr { return std::make_shared<Retarget>(); }},
    Maker{"v2", [](const Given& a) { return T::as_v2(a.steps.at(0)); }},
    Maker{"Resize", resize},
    Maker{"ToDtype", to_dtype},
    HR_MAKER(AmplitudeToDB, a[0].numbered<T::SpectrumType>(), a[1].real_or_none()),
    HR_MAKER(AutoAugment, {a[0].policy(), a[1].mode(), a[2].fill()}),
    HR_MAKER(CenterCrop, a[0].size()),
    HR_MAKER(ColorJitter, {a[0].range(), a[1].range(), a[2].range(), a[3].range()}),
    HR_MAKER(Compose, a.steps),
    HR_MAKER(ConvertImageDtype, a[0].dtype()),
    HR_MAKER(CutMix, {a[0].real(), a[1].whole_or_none(), a.getter}),
    HR_MAKER(GaussianBlur, a[0].size(), a[1].range()),
    HR_MAKER(Grayscale, a[0].whole()),
    HR_MAKER(Identity),
    HR_MAKER(MelSpectrogram,
             {a[10].whole(), a[11].real(), a[12].real_or_none(), a[13].whole(), a[14].truth(),
              a[15].numbered<T::MelScale>()},
             framing(a)),
    HR_MAKER(MixUp, {a[0].real(), a[1].whole_or_none(), a.getter}),
    HR_MAKER(MultiCrop, a.steps),
    HR_MAKER(Normalize, a[0].numbers<float>(), a[1].numbers<float>()),
    HR_MAKER(PILToTensor),
    HR_MAKER(Pad, a[0].padding(), {a[1].fill(), a[2].border()}),
    HR_MAKER(RandAugment, {a[0].whole(), a[1].whole(), a[2].whole(), a[3].mode(), a[4].fill()}),
    HR_MAKER(RandomAdjustSharpness, a[0].real(), a[1].real()),
    HR_MAKER(RandomAffine, a[0].range(),
             {a[1].range_or_none(), a[2].range_or_none(), a[3].numbers(), a[4].mode(), a[5].fill(),
              a[6].range_or_none()}),
    HR_MAKER(RandomApply, a.steps, a[0].real()),
    HR_MAKER(RandomAutocontrast, a[0].real()),
    HR_MAKER(RandomChoice, a.steps, a[0].numbers()),
    HR_MAKER(RandomCrop, a[0].size(), {a[1].padding(), a[2].truth(), a[3].fill(), a[4].border()}),
    HR_MAKER(RandomEqualize, a[0].real()),
    HR_MAKER(RandomErasing, {a[0].real(), a[1].range(), a[2].range(), a[3].numbers()}),
    HR_MAKER(RandomGrayscale, a[0].real()),
    HR_MAKER(RandomHorizontalFlip, a[0].real()),
    HR_MAKER(RandomInvert, a[0].real()),
    HR_MAKER(RandomIoUCrop,
             {a[0].real(), a[1].real(), a[2].real(), a[3].real(), a[4].numbers(), a[5].whole()}),
    HR_MAKER(RandomOrder, a.steps),
    HR_MAKER(RandomPosterize, a[0].whole(), a[1].real()),
    HR_MAKER(RandomResizedCrop, a[0].size(),
             {a[1].range(), a[2].range(), a[3].mode(), a[4].truth()}),
    HR_MAKER(RandomRotation, a[0].range(),
             {a[1].mode(), a[2].truth(), a[3].range_or_none(), a[4].fill()}),
    HR_MAKER(RandomSolarize, a[0].real(), a[1].real()),
    HR_MAKER(RandomVerticalFlip, a[0].real()),
    HR_MAKER(SanitizeBoundingBoxes, {a[0].real(), a[1].real(), a.getter}),
    HR_MAKER(ScaleJitter, a[0].size(), {a[1].range(), a[2].mode(), a[3].truth()}),
    HR_MAKER(Spectrogram, framing(a)),
    HR_MAKER(ToChannelsLast),
    HR_MAKER(ToImage),
    HR_MAKER(ToPureTensor),
    HR_MAKER(ToTensor),
    HR_MAKER(TrivialAugmentWide, {a[0].whole(), a[1].mode(), a[2].fill()}),
};

#undef HR_MAKER

template <class Numbers>
Value list_from(const Numbers& numbers) {
  return List(numbers.begin(), numbers.end());
}

/// The doubles that were written, such as 0.485, rather than the floats that they became.
Value decimals_of(std::span<const float> numbers) {
  List decimals;
  for (const float number : numbers) {
    std::array<char, 32> text{};
    double decimal = number;
    std::from_chars(text.data(), std::to_chars(text.begin(), text.end(), number).ptr, decimal);
    decimals.emplace_back(decimal);
  }
  return decimals;
}

Value call(const char* name, Dict keywords = {}) {
  return tuple_of(name, std::move(keywords));
}

Dict keywords_of(const image::Rect& r) {
  return {{"top", r.top}, {"left", r.left}, {"height", r.height}, {"width", r.width}};
}

struct Caller {
  Value operator()(const edit::Crop& crop) const { return call("crop", keywords_of(crop.region)); }

  Value operator()(const edit::Resize& resize) const {
    return call("resize", {{"size", list_of(resize.size.height, resize.size.width)},
                           {"interpolation", std::string(name_of(resize.filter.mode))},
                           {"antialias", resize.filter.antialias}});
  }

  Value operator()(const edit::Flip& flip) const {
    return call(flip.vertically ? "vertical_flip" : "horizontal_flip");
  }

  Value operator()(const edit::Pad& pad) const {
    const auto [left, top, right, bottom] = pad.padding;
    return call("pad",
                {{"padding", list_of(left, top, right, bottom)},
                 {"fill", list_from(pad.fill->of(kind))},
                 {"padding_mode", std::string(kBorders.at(static_cast<std::size_t>(pad.border)))}});
  }

  Value operator()(const edit::Warp& warp) const {
    static constexpr std::array kNames{"nearest", "bilinear", "bicubic"};
    Value keywords = Dict{{"interpolation", kNames.at(static_cast<std::size_t>(warp.sampling))},
                          {"fill", list_from(warp.fill->of(kind))}};
    std::visit(
        [&](const auto& map) {
          keywords.set("angle", map.angle);
          keywords.set("center", map.center ? list_from(*map.center) : Value());
        },
        warp.map);
    if (const auto* map = std::get_if<pixels::Affine>(&warp.map)) {
      keywords.set("translate", list_from(map->translate));
      keywords.set("scale", map->scale);
      keywords.set("shear", list_from(map->shear));
      return call("affine", keywords.fields());
    }
    keywords.set("expand", std::get<pixels::Rotation>(warp.map).expand);
    return call("rotate", keywords.fields());
  }

  Value operator()(const edit::Tone& tone) const {
    static constexpr std::array<std::array<const char*, 2>, 11> kNames{{
        {"adjust_brightness", "brightness_factor"},
        {"adjust_contrast", "contrast_factor"},
        {"adjust_saturation", "saturation_factor"},
        {"adjust_hue", "hue_factor"},
        {"adjust_sharpness", "sharpness_factor"},
        {"rgb_to_grayscale", "num_output_channels"},
        {"solarize", "threshold"},
        {"posterize", "bits"},
        {"autocontrast", nullptr},
        {"equalize", nullptr},
        {"invert", nullptr},
    }};
    const auto [name, keyword] = kNames.at(tone.operation);
    const bool whole =
        tone.operation == edit::Tone::grayscale || tone.operation == edit::Tone::posterize;
    const Value amount = whole ? Value(static_cast<int>(tone.amount)) : Value(tone.amount);
    return keyword == nullptr ? call(name) : call(name, {{keyword, amount}});
  }

  Value operator()(const edit::Blur& blur) const {
    return call("gaussian_blur", {{"kernel_size", list_of(blur.across.size, blur.down.size)},
                                  {"sigma", list_of(blur.across.sigma, blur.down.sigma)}});
  }

  Value operator()(const edit::Erase& erase) const {
    Dict keywords = keywords_of(erase.region);
    keywords.emplace_back("value", erase.noise.defined() ? erase.noise : list_from(erase.fill));
    return call("erase", std::move(keywords));
  }

  Value operator()(const edit::Normalize& constants) const {
    return call("normalize",
                {{"mean", decimals_of(constants.mean)}, {"std", decimals_of(constants.deviation)}});
  }

  Value operator()(const edit::Cast& cast) const {
    return call("to_dtype", {{"dtype", std::string(name_of(cast.dtype))},
                             {"scale", cast.scaling != image::Scaling::none}});
  }

  Value operator()(const edit::Become& become) const {
    static constexpr std::array kNames{"to_tensor",    "pil_to_tensor",  "to_image",
                                       "to_pil_image", "to_pure_tensor", "to_channels_last"};
    return call(kNames.at(become.form));
  }

  Value operator()(const edit::Keep& keep) const { return call("keep", {{"kept", keep.kept}}); }

  Value operator()(const edit::Blend& blend) const {
    return call("blend", {{"weight", blend.weight}, {"classes", blend.classes}});
  }

  Value operator()(const edit::Paste& paste) const {
    return call("paste", keywords_of(paste.region));
  }

  T::Kind kind;
};

}  // namespace

TransformPtr transform_named(std::string_view name, const Value& arguments,
                             std::vector<TransformPtr> steps, transforms::LabelsGetter getter) {
  const auto* maker = std::ranges::find(kMakers, name, &Maker::name);
  if (maker == kMakers.end()) {
    throw std::invalid_argument("there is no transform named " + quote(name));
  }
  return maker->make({arguments, std::move(steps), std::move(getter)});
}

Value call_for(const image::Edit& change, transforms::Kind kind) {
  return std::visit(Caller{kind}, change);
}

}  // namespace hr::python
