/// The image transforms, and what lets them stand between Python's callables and its images.
#include "datapipes/transforms/transforms.h"

#include <pybind11/stl.h>

#include "datapipes/transforms/geometric_step.h"
#include "datapipes/transforms/image.h"
#include "datapipes/transforms/lazy_image.h"
#include "python/bindings/module.h"
#include "python/bindings/python_object.h"

namespace hr::python {
namespace {

using image::GeometricStep;
using image::LazyImage;
using transforms::InterpolationMode;

using Numbers = std::vector<std::int64_t>;
using Bounds = std::pair<double, double>;

transforms::Size size_from(const Numbers& size) {
  return size.size() == 1 ? transforms::Size(size[0]) : transforms::Size(size.at(0), size.at(1));
}

InterpolationMode mode_from(const std::string& name) {
  for (int number = 0; number < transforms::kInterpolationModeCount; ++number) {
    if (const auto mode = static_cast<InterpolationMode>(number); name_of(mode) == name) {
      return mode;
    }
  }
  throw std::invalid_argument("there is no interpolation named " + name);
}

/// The fields of `_images.Placement`.
py::object to_placement(const image::Placement& placement) {
  py::object crop = py::none();
  py::object resize = py::none();
  if (const auto& box = placement.crop) {
    crop = py::make_tuple(box->top, box->left, box->height, box->width);
  }
  if (const auto& size = placement.resize) {
    resize = py::make_tuple(size->height, size->width);
  }
  return helper("_images", "Placement")(crop, resize, name_of(placement.filter.mode),
                                        placement.filter.antialias, placement.flip);
}

Value as_picture(Value value) {
  const auto* lazy = value.object_if<LazyImage>();
  return lazy == nullptr || lazy->is_picture() ? std::move(value) : lazy->as_picture().value();
}

/// A native step that also takes Python's images. Those that have no native form go to
/// `fallback(image, place)`, where `place(height, width)` is a geometric step's choice.
class Hosted final : public Transform {
 public:
  Hosted(TransformPtr step, py::handle fallback, bool torchvision)
      : step_(std::move(step)), fallback_(fallback), torchvision_(torchvision) {}

  Value apply(Value input, const Draws& draws) const override {
    if (input.object_if<HasPythonForm>() != nullptr) {
      Value adopted = with_python(
          [&] { return from_python(helper("_images", "adopt")(to_python(input), torchvision_)); });
      if (adopted.is_none()) {
        return with_python([&] { return fall_back(input, draws); });
      }
      input = std::move(adopted);
    }
    return step_->apply(torchvision_ ? as_picture(std::move(input)) : std::move(input), draws);
  }

  std::string describe() const override { return step_->describe(); }
  int random_steps() const override { return step_->random_steps(); }

 private:
  Value fall_back(const Value& input, const Draws& draws) const {
    py::object place = py::none();
    if (auto step = std::dynamic_pointer_cast<const GeometricStep>(step_)) {
      place = py::cpp_function([step, draws](std::int64_t height, std::int64_t width) {
        return to_placement(step->place({height, width}, draws));
      });
    }
    return from_python(fallback_.get()(to_python(input), place));
  }

  TransformPtr step_;
  Ref fallback_;
  bool torchvision_;
};

/// Makes a PIL image of a picture, or with `all` of any 8-bit lazy image, and then runs `next`.
class ToPil final : public Transform {
 public:
  ToPil(TransformPtr next, bool all) : next_(std::move(next)), all_(all) {}

  Value apply(Value input, const Draws& draws) const override {
    const auto* lazy = input.object_if<LazyImage>();
    if (lazy != nullptr && lazy->dtype() == DType::uint8 && (all_ || lazy->is_picture())) {
      const Value pixels = lowered(std::move(input));
      input = with_python([&] { return opaque(helper("_images", "to_pil")(to_python(pixels))); });
    }
    return next_ ? next_->apply(std::move(input), draws) : std::move(input);
  }

  std::string describe() const override { return next_ ? next_->describe() : "to_pil"; }
  bool foreign() const override { return true; }

 private:
  TransformPtr next_;
  bool all_;
};

/// Runs `step` with Python's global generators seeded by its draws, so that callables draw alike
/// for each field of a sample. `seed(number)` returns a function that puts the generators back.
class Seeded final : public Transform {
 public:
  Seeded(TransformPtr step, py::handle seed) : step_(std::move(step)), seed_(seed) {}

  Value apply(Value input, const Draws& draws) const override {
    const std::uint64_t number = draws.after(step_->random_steps()).rng().below(INT64_MAX);
    const Value restore = with_python([&] { return opaque(seed_.get()(number)); });
    const auto put_back = [&] { with_python([&] { return to_python(restore)().is_none(); }); };
    try {
      input = step_->apply(std::move(input), draws);
    } catch (const std::exception&) {
      put_back();
      throw;
    }
    put_back();
    return input;
  }

  std::string describe() const override { return step_->describe(); }
  int random_steps() const override { return step_->random_steps() + 1; }
  bool foreign() const override { return true; }

 private:
  TransformPtr step_;
  Ref seed_;
};

class PythonChance final : public image::Chance {
 public:
  PythonChance(py::handle uniform, py::handle below) : uniform_(uniform), below_(below) {}

  double uniform(double low, double high) override { return uniform_(low, high).cast<double>(); }
  std::int64_t below(std::int64_t bound) override { return below_(bound).cast<std::int64_t>(); }

 private:
  py::handle uniform_;
  py::handle below_;
};

py::object call_transform(const TransformHandle& handle, py::handle image, std::uint64_t seed) {
  Value value = from_python(image);
  {
    const NoGil released;
    const Draws draws(epoch_key(seed, 0), 0, 0);
    value = materialized(handle.transform->apply(std::move(value), draws));
  }
  return to_python(value);
}

/// Native steps on a lazy image, with the caller's random numbers.
Tensor call_drawing(const std::vector<TransformHandle>& steps, const ObjectHandle& image,
                    py::handle uniform, py::handle below) {
  PythonChance chance(uniform, below);
  Value value = image.value();
  for (const TransformHandle& step : steps) {
    if (const auto* geometric = dynamic_cast<const GeometricStep*>(step.transform.get())) {
      value = image::placed(value, geometric->place(image::size_of(value), chance));
    } else {
      value = step.transform->apply(std::move(value), Draws(Key(), 0, 0));
    }
  }
  const NoGil released;
  return lowered(std::move(value)).as_tensor();
}

void bind_steps(py::module_& module) {
  module.def("compose", [](const std::vector<TransformHandle>& handles) {
    std::vector<TransformPtr> steps;
    steps.reserve(handles.size());
    for (const TransformHandle& handle : handles) {
      steps.push_back(handle.transform);
    }
    return TransformHandle{transforms::Compose(std::move(steps))};
  });
  module.def("random_resized_crop", [](const Numbers& size, Bounds scale, Bounds ratio,
                                       const std::string& mode, bool antialias) {
    return TransformHandle{
        transforms::RandomResizedCrop(size_from(size), {scale, ratio, mode_from(mode), antialias})};
  });
  module.def("random_horizontal_flip",
             [](double p) { return TransformHandle{transforms::RandomHorizontalFlip(p)}; });
  module.def("resize", [](const Numbers& size, const std::string& mode,
                          std::optional<std::int64_t> max_size, bool antialias) {
    return TransformHandle{
        transforms::Resize(size_from(size), {mode_from(mode), max_size, antialias})};
  });
  module.def("center_crop", [](const Numbers& size) {
    return TransformHandle{transforms::CenterCrop(size_from(size))};
  });
  module.def("to_tensor", [] { return TransformHandle{transforms::ToTensor()}; });
  module.def("normalize", [](std::vector<float> mean, std::vector<float> deviation) {
    return TransformHandle{transforms::Normalize(std::move(mean), std::move(deviation))};
  });
}

}  // namespace

void bind_transforms(py::module_& module) {
  bind_steps(module);
  module.def("hosted", [](const TransformHandle& step, py::handle fallback, bool torchvision) {
    return TransformHandle{std::make_shared<Hosted>(step.transform, fallback, torchvision)};
  });
  module.def("to_pil", [](const std::optional<TransformHandle>& next, bool all) {
    return TransformHandle{std::make_shared<ToPil>(next ? next->transform : nullptr, all)};
  });
  module.def("seeded", [](const TransformHandle& step, py::handle seed) {
    return step.transform->foreign()
               ? TransformHandle{std::make_shared<Seeded>(step.transform, seed)}
               : step;
  });
  module.def("placement", [](const TransformHandle& step, std::int64_t height, std::int64_t width,
                             py::handle uniform, py::handle below) {
    PythonChance chance(uniform, below);
    return to_placement(
        dynamic_cast<const GeometricStep&>(*step.transform).place({height, width}, chance));
  });
  module.def("call_transform", &call_transform);
  module.def("call_drawing", &call_drawing);
  module.def("is_random",
             [](const TransformHandle& step) { return step.transform->random_steps() > 0; });
  module.def("copy_into", [](const Tensor& target, const Tensor& source) { target.copy_(source); });
  module.def("lazy_image", [](py::handle encoded, py::handle name) {
    return ObjectHandle(lazy_image(from_python(encoded), to_path(name)));
  });
  module.def("picture", [](const Tensor& pixels) {
    return ObjectHandle(LazyImage(pixels, "from Pillow").as_picture().value());
  });
}

}  // namespace hr::python
