/// What lets the image transforms stand between Python's callables and its images.
#include <algorithm>

#include "datapipes/transforms/chance.h"
#include "datapipes/transforms/image.h"
#include "datapipes/transforms/item.h"
#include "datapipes/transforms/lazy_image.h"
#include "python/bindings/module.h"
#include "python/bindings/python_object.h"
#include "python/bindings/transforms_by_name.h"

namespace hr::python {
namespace {

using image::Augmentation;
using image::Chance;
using image::Dialect;
using image::Item;
using image::Kind;

/// An Object that lasts only while one step runs.
template <class Base>
class Passing : public Base {
 public:
  explicit Passing(Value object) : object_(std::move(object)) {}

  const Value& object() const { return object_; }
  std::string describe() const override { return object_.describe(); }
  std::string_view wire_name() const override { return "passing"; }
  Value to_wire() const override { return object_; }

 private:
  Value object_;
};

/// The last item of a list or dict that stands for a container of another type, which it holds.
using Model = Passing<Object>;

class PythonImage final : public Passing<image::Foreign> {
 public:
  PythonImage(Value object, Kind kind) : Passing(std::move(object)), kind_(kind) {}

  Kind kind() const override { return kind_; }

  Dims shape() const override {
    const Value sizes = ask("shape_of");
    Dims shape;
    for (const Value& size : sizes.items()) {
      shape.push_back(size.as_int());
    }
    return shape;
  }

  bool floating() const override { return ask("is_floating").as_bool(); }

  Value edited(const image::Edit& change) const override {
    return std::make_shared<PythonImage>(ask("edited", call_for(change, kind_)), kind_);
  }

 private:
  Value ask(const char* function, const Value& arguments = Tuple()) const {
    return with_python([&] {
      return from_python(helper("_edits", function)(to_python(object()), *to_python(arguments)));
    });
  }

  Kind kind_;
};

/// A Python container whose parts are native values.
bool is_rebuilt(const Value& value) {
  return value.kind() == Value::Kind::object && value.as_object()->wire_name() == "python.rebuilt";
}

bool is_decoded_bytes(const Value& value) {
  const auto* lazy = value.object_if<LazyTensor>();
  return lazy != nullptr && lazy->dtype() == DType::uint8 && image::kind_of(value) == Kind::decoded;
}

/// Whether it has at least `dims` axes, and a dtype that only some of the native steps work on.
bool has_rare_dtype(const Value& value, std::size_t dims) {
  const auto* lazy = value.object_if<LazyTensor>();
  if (lazy == nullptr && value.kind() != Value::Kind::tensor) {
    return false;
  }
  const DType dtype = lazy != nullptr ? lazy->dtype() : value.as_tensor().dtype();
  return dtype != DType::uint8 && dtype != DType::float32 && dtype != DType::float16 &&
         dtype != DType::bfloat16 && Item(value).shape().size() >= dims;
}

/// Gives an image the form that Python is to see: a picture always, and with `all` the others too.
void hand_out(Value& leaf, bool torchvision, bool all) {
  if (leaf.object_if<LazyTensor>() == nullptr || !image::kind_of(leaf)) {
    return;
  }
  const Item item(leaf);
  const bool picture = item.kind == Kind::picture || (torchvision && is_decoded_bytes(leaf));
  if (!picture && !all) {
    return;
  }
  const Tensor pixels = item.rendered();
  if (picture) {
    const Value plain = pixels.contiguous();
    leaf = with_python([&] { return opaque(helper("_images", "to_pil")(to_python(plain))); });
  } else if (torchvision && item.kind == Kind::image) {
    leaf = with_python([&] { return opaque(helper("_images", "to_image")(to_python(pixels))); });
  } else {
    leaf = pixels;
  }
}

/// Undoes what Hosted did to things that have no native form.
void give_back(Value& value) {
  if (const auto* foreign = value.object_if<PythonImage>()) {
    value = Value(foreign->object());
    return;
  }
  Value model;
  if (value.is_sequence() && !value.items().empty()) {
    std::ranges::for_each(value.items(), give_back);
    if (const auto* last = value.items().back().object_if<Model>()) {
      model = last->object();
      value.items().pop_back();
    }
  } else if (value.kind() == Value::Kind::dict && !value.fields().empty()) {
    std::ranges::for_each(value.fields(), give_back, &Dict::value_type::second);
    if (const auto* last = value.fields().back().second.object_if<Model>()) {
      model = last->object();
      value.fields().pop_back();
    }
  }
  if (!model.is_none()) {
    value = model.as_object()->rebuild(std::move(value));
  }
}

/// Python's `getter(sample)` gives tensors, which are found again by their place in the sample.
transforms::LabelsGetter labels_getter_of(py::handle getter) {
  if (getter.is_none() || py::isinstance<py::str>(getter)) {
    return getter.is_none() ? transforms::LabelsGetter() : transforms::default_labels;
  }
  return [getter = opaque(getter)](Value& sample) {
    Value copy = sample;
    for (Value* leaf : image::leaves_of(copy)) {
      if (leaf->object_if<LazyTensor>() != nullptr) {
        *leaf = lowered(*leaf);
      }
    }
    give_back(copy);
    const Value places = with_python([&] {
      // The getter comes with the name of the flavor that it expects.
      const py::tuple pair = to_python(getter);
      return from_python(pair[0](to_python(copy, parse_flavor(pair[1].cast<std::string>()))));
    });
    const image::Slots all = image::leaves_of(sample);
    std::vector<Value*> leaves(all.begin(), all.end());
    std::erase_if(leaves, [](const Value* leaf) { return leaf->object_if<Model>() != nullptr; });
    std::vector<Value*> labels;
    for (const Value& place : places.items()) {
      labels.push_back(leaves.at(static_cast<std::size_t>(place.as_int())));
    }
    return labels;
  };
}

struct Hosting {
  /// Decoded images stand for PIL images.
  bool torchvision;

  /// Tensors are left to PyTorch, whose last bit a native resize does not always have.
  bool by_torch;
  bool calls_python;

  /// Those of a rare dtype are left to it, whichever step made them.
  bool rare_by_torch;
};

/// A native step that also takes Python's images. `adopt(thing, alone)` gives the native form of
/// one, or True for a container, or None for anything else.
class Hosted final : public Augmentation {
 public:
  Hosted(TransformPtr step, py::handle adopt, Hosting hosting)
      : step_(std::move(step)), adopt_(adopt), hosting_(hosting), joint_(image::is_joint(*step_)) {}

  Value run(Value sample, Chance chance, Dialect dialect) const override {
    bool adopted = false;
    take_in(sample, true, adopted);
    sample = run_step(*step_, std::move(sample), chance, dialect);
    if (adopted) {
      give_back(sample);
    }
    return sample;
  }

  std::string describe() const override { return step_->describe(); }
  int random_steps() const override { return step_->random_steps(); }
  bool foreign() const override { return hosting_.calls_python; }
  bool joint() const override { return joint_; }

 private:
  void take_in(Value& value, bool alone, bool& adopted) const {
    for (Value* leaf : joint_ ? image::leaves_of(value) : image::Slots{&value}) {
      if (hosting_.torchvision && is_decoded_bytes(*leaf)) {
        Item item(std::move(*leaf));
        item.kind = Kind::picture;
        *leaf = std::move(item).close();
      }
      const Kind kind = image::kind_of(*leaf).value_or(Kind::picture);
      // In a whole sample, a tensor of two axes is more likely labels than an image.
      if (kind != Kind::picture && kind < Kind::mask &&
          (hosting_.by_torch ||
           (hosting_.rare_by_torch && has_rare_dtype(*leaf, joint_ ? 3 : 2)))) {
        const Value pixels = Item(*leaf).rendered();
        *leaf = with_python([&] {
          return opaque(joint_ && kind == Kind::image
                            ? helper("_images", "to_image")(to_python(pixels))
                            : to_python(pixels, Flavor::torch));
        });
      }
      if (leaf->object_if<HasPythonForm>() != nullptr) {
        adopted = true;
        adopt(*leaf, alone && leaf == &value);
      }
    }
  }

  void adopt(Value& leaf, bool alone) const {
    Value form = is_rebuilt(leaf) ? Value(true) : with_python([&] {
      return from_python(adopt_.get()(to_python(leaf), alone));
    });
    if (form.kind() != Value::Kind::boolean) {
      if (!form.is_none()) {
        leaf = std::move(form);
      }
      return;
    }
    Value parts = lowered(leaf);
    if (!parts.is_sequence() && parts.kind() != Value::Kind::dict) {
      return;
    }
    bool adopted = false;
    take_in(parts, false, adopted);
    if (Value model = std::make_shared<Model>(leaf); parts.is_sequence()) {
      parts.items().push_back(std::move(model));
    } else {
      parts.fields().emplace_back("", std::move(model));
    }
    leaf = std::move(parts);
  }

  TransformPtr step_;
  Ref adopt_;
  Hosting hosting_;
  bool joint_;
};

/// Hands the images of a sample out to Python, and then runs `next`.
class HandOut final : public Transform {
 public:
  HandOut(TransformPtr next, bool torchvision, bool all)
      : next_(std::move(next)), torchvision_(torchvision), all_(all) {}

  Value apply(Value input, const Draws& draws) const override {
    walk(input);
    return next_ ? next_->apply(std::move(input), draws) : std::move(input);
  }

  std::string describe() const override { return next_ ? next_->describe() : "to_pil"; }
  bool foreign() const override { return true; }

 private:
  void walk(Value& value) const {
    for (Value* leaf : image::leaves_of(value)) {
      if (is_rebuilt(*leaf)) {
        Value parts = lowered(*leaf);
        walk(parts);
        *leaf = leaf->as_object()->rebuild(std::move(parts));
      } else {
        hand_out(*leaf, torchvision_, all_);
      }
    }
  }

  TransformPtr next_;
  bool torchvision_;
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

TransformPtr transform_in(py::handle handle) {
  return handle.is_none() ? nullptr : handle.cast<const TransformHandle&>().transform;
}

py::object handle_of(TransformPtr transform) {
  return py::cast(TransformHandle{std::move(transform)});
}

/// `chance` is a seed. Or it is `draw(distribution, *arguments)`, and tensors come back as torch's.
py::object call_transform(py::handle handle, py::handle sample, py::handle chance) {
  const TransformPtr transform = transform_in(handle);
  const bool seeded = py::isinstance<py::int_>(chance);
  const Draws draws(epoch_key(seeded ? chance.cast<std::uint64_t>() : 0, 0), 0, 0);
  const image::Generator generator = [chance](const char* distribution, const List& arguments) {
    return with_python([&] { return from_python(chance(distribution, *to_python(arguments))); });
  };
  Value value = from_python(sample);
  {
    const NoGil released;
    value = run_step(*transform, std::move(value), Chance(draws, seeded ? nullptr : &generator));
    for (Value* leaf : image::leaves_of(value)) {
      if (leaf->object_if<image::MarkedImage>() != nullptr) {
        *leaf = Item(*leaf).rendered();
      }
    }
    value = materialized(std::move(value));
  }
  return to_python(value, seeded ? Flavor::headrace : Flavor::torch);
}

py::object make_transform(py::handle name, py::handle arguments, py::handle steps,
                          py::handle getter) {
  std::vector<TransformPtr> parts;
  for (const py::handle step : steps) {
    parts.push_back(transform_in(step));
  }
  return handle_of(transform_named(name.cast<std::string>(), from_python(arguments),
                                   std::move(parts), labels_getter_of(getter)));
}

/// A tensor as a thing of this Kind. `layout` is the four numbers of a BoxLayout.
py::object marked(py::handle number, py::handle data, py::handle layout) {
  const auto kind = static_cast<Kind>(number.cast<int>());
  Value value = from_python(data);
  if (value.kind() != Value::Kind::tensor) {
    value = std::make_shared<PythonImage>(opaque(data), kind);
  } else if (kind == Kind::boxes) {
    const Value given = from_python(layout);
    value = transforms::bounding_boxes(
        value.as_tensor(),
        {static_cast<transforms::BoundingBoxFormat>(given[0].as_int()), given[1].as_int(),
         given[2].as_int(), static_cast<transforms::ClampingMode>(given[3].as_int())});
  } else if (kind == Kind::mask) {
    value = transforms::mask(value.as_tensor());
  } else if (kind == Kind::picture) {
    value = image::LazyImage(std::move(value), "from Pillow").as_picture().value();
  } else {
    value = std::make_shared<image::MarkedImage>(std::move(value), kind);
  }
  return py::cast(ObjectHandle(std::move(value)));
}

py::object target_form(const Value& value, Flavor flavor) {
  const Object& target = *value.as_object();
  return helper("tv_tensors", "_from_native")(to_python(target.to_wire()), flavor == Flavor::torch);
}

}  // namespace

// The arguments are handles throughout, since each other signature costs time to compile.
void bind_transforms(py::module_& module) {
  register_python_form("mask", target_form);
  register_python_form("boxes", target_form);
  module.def("make_transform", &make_transform);
  module.def("call_transform", &call_transform);
  module.def("marked", &marked);
  module.def("hosted", [](py::handle step, py::handle adopt, py::handle flags) {
    const Value given = from_python(flags);
    const Hosting hosting{given[0].as_bool(), given[1].as_bool(), given[2].as_bool(),
                          given[3].as_bool()};
    return handle_of(std::make_shared<Hosted>(transform_in(step), adopt, hosting));
  });
  module.def("hand_out", [](py::handle next, py::handle torchvision, py::handle all) {
    return handle_of(
        std::make_shared<HandOut>(transform_in(next), torchvision.cast<bool>(), all.cast<bool>()));
  });
  module.def("seeded", [](py::handle handle, py::handle seed) {
    TransformPtr step = transform_in(handle);
    const bool field_by_field = step->foreign() && !image::is_joint(*step);
    return handle_of(field_by_field ? std::make_shared<Seeded>(step, seed) : step);
  });
  module.def("is_random", [](py::handle step) { return transform_in(step)->random_steps() > 0; });
  module.def("copy_into", [](py::handle target, py::handle source) {
    from_python(target).as_tensor().copy_(from_python(source).as_tensor());
  });
  module.def("lazy_image", [](py::handle encoded, py::handle name) {
    return py::cast(ObjectHandle(lazy_image(from_python(encoded), to_path(name))));
  });
}

}  // namespace hr::python
