#include "python/bindings/python_object.h"

#include "collate/named_items.h"
#include "python/bindings/exchange.h"
#include "value/holds_tensors.h"
#include "value/wire.h"

namespace hr::python {
namespace {

bool any_custom_collation = false;  // guarded by the GIL

/// A collated container, which gets its first sample's type when it reaches Python.
class Rebuilt final : public Object, public HasPythonForm, public NamedItems, public HoldsTensors {
 public:
  Rebuilt(Value model, Value parts) : model_(std::move(model)), parts_(std::move(parts)) {}

  std::string describe() const override { return model_.describe(); }
  std::size_t footprint() const override { return hr::footprint(parts_); }
  std::optional<Value> lower() const override { return parts_; }
  Value rebuild(Value parts) const override {
    return std::make_shared<Rebuilt>(model_, std::move(parts));
  }
  std::vector<std::string> item_names() const override {
    const auto* named = model_.object_if<NamedItems>();
    return named != nullptr ? named->item_names() : std::vector<std::string>();
  }
  Value moved(const Mover& mover) const override { return rebuild(mover.value(parts_)); }
  std::string_view wire_name() const override { return "python.rebuilt"; }
  Value to_wire() const override { return list_of(model_, parts_); }

  py::object to_python(Flavor flavor) const override {
    return helper("_samples", "rebuild")(python::to_python(model_),
                                         python::to_python(parts_, flavor));
  }

 private:
  Value model_;
  Value parts_;
};

class PythonObject final : public Object,
                           public HasPythonForm,
                           public NamedItems,
                           public HoldsTensors {
 public:
  explicit PythonObject(py::handle object) : object_(object) {}
  explicit PythonObject(Value pickle) : pickle_(std::move(pickle)) {}

  std::string describe() const override {
    return with_python([&] { return helper("_samples", "describe")(get()).cast<std::string>(); });
  }

  std::string text() const override {
    return with_python([&] { return helper("_samples", "text")(get()).cast<std::string>(); });
  }

  std::size_t footprint() const override { return hr::footprint(pickle_); }

  std::optional<Value> lower() const override {
    return with_python([&]() -> std::optional<Value> {
      if (std::optional<Value> plain = lower_array(get())) {
        return plain;
      }
      const py::object lower = helper("_samples", "lower")(get());
      if (lower.is_none()) {
        return std::nullopt;
      }
      // A container that is still opaque holds itself, and lowering it again would never end.
      Value plain = from_python(lower);
      return plain.kind() == Value::Kind::object ? std::nullopt : std::optional(std::move(plain));
    });
  }

  Value rebuild(Value parts) const override {
    return std::make_shared<Rebuilt>(with_python([&] { return opaque(get()); }), std::move(parts));
  }

  std::vector<std::string> item_names() const override {
    return with_python([&] {
      std::vector<std::string> names;
      for (const py::handle name : helper("_samples", "item_names")(get())) {
        names.push_back(name.cast<std::string>());
      }
      return names;
    });
  }

  bool collates_itself() const override {
    return with_python(
        [&] { return !lower_array(get()) && !helper("_samples", "collator_of")(get()).is_none(); });
  }

  bool collates_with(const Value& other) const override {
    return with_python([&] {
      return helper("_samples", "collates_with")(get(), python::to_python(other)).cast<bool>();
    });
  }

  Value collate(const List& column) const override {
    return with_python([&] {
      return opaque(helper("_samples", "collator_of")(get())(python::to_python(column)));
    });
  }

  Value moved(const Mover& mover) const override {
    mover.prepare(pickle_);
    return with_python([&] {
      const py::cpp_function move(mover.tensor);
      const py::object device =
          mover.device.is_cpu() ? py::object(py::none()) : to_text(to_string(mover.device));
      return opaque(helper("_loader.placing", "moved")(get(), move, device));
    });
  }

  std::string_view wire_name() const override { return "python"; }

  Value to_wire() const override {
    if (!pickle_.is_none()) {
      return pickle_;
    }
    return with_python([&] { return from_python(helper("_pickling", "dumps")(get())); });
  }

  py::object to_python(Flavor /*flavor*/) const override {
    return py::reinterpret_borrow<py::object>(get());
  }

 private:
  py::handle get() const {
    if (!object_) {
      const py::object loaded = helper("_pickling", "loads")(*python::to_python(pickle_));
      // Unpickling lets other threads run, and one may have got here first.
      if (!object_) {
        object_ = Ref(loaded);
      }
    }
    return object_.get();
  }

  Value pickle_;
  mutable Ref object_;  // guarded by the GIL
};

const WireReviver kPython("python", [](const Value& pickle) -> Value {
  return std::make_shared<PythonObject>(pickle);
});

const WireReviver kRebuilt("python.rebuilt", [](const Value& parts) -> Value {
  return std::make_shared<Rebuilt>(parts[0], parts[1]);
});

class PythonTransform final : public Transform {
 public:
  PythonTransform(py::handle function, Flavor flavor)
      : function_(function),
        flavor_(flavor),
        name_(helper("_samples", "function_name")(function).cast<std::string>()) {}

  Value apply(Value input, const Draws& /*draws*/) const override {
    input = materialized(std::move(input));
    return with_python([&] { return from_python(function_.get()(to_python(input, flavor_))); });
  }

  std::string describe() const override { return name_; }
  bool foreign() const override { return true; }

 private:
  Ref function_;
  Flavor flavor_;
  std::string name_;
};

}  // namespace

Value opaque(py::handle object) {
  return std::make_shared<PythonObject>(object);
}

void set_custom_collation(bool any) {
  any_custom_collation = any;
}

std::optional<Value> lower_array(py::handle object) {
  if (any_custom_collation && !helper("_samples", "registered_for")(object).is_none()) {
    return std::nullopt;
  }
  return plain_array(object);
}

TransformPtr python_transform(py::handle function, Flavor flavor) {
  return std::make_shared<PythonTransform>(function, flavor);
}

}  // namespace hr::python
