/// Values to Python objects and back. Everything here needs the GIL.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "python/bindings/gil.h"
#include "value/object.h"

namespace hr::python {

/// What tensors become.
enum class Flavor : std::uint8_t { headrace, numpy, torch };

/// From "headrace", "numpy" or "torch".
Flavor parse_flavor(const std::string& name);

/// None, bool, int, float, str, bytes, hr.Tensor, and exactly list, tuple and dict with str keys
/// become plain values, but for a tensor that requires grad. All else, arrays too, is kept as it is
/// inside an Object, to be lowered if native code needs to look. So `to_python` gives back the
/// types that went in.
Value from_python(py::handle object);

/// The same, but that plain arrays become tensors at once: faster, where all will be stacked.
Value from_python_for_stacking(py::handle object);

/// Lazy files and images are read here, under the GIL; `materialized` does it without.
py::object to_python(const Value& value, Flavor flavor = Flavor::headrace);

/// Text in which bytes that are not UTF-8 stand as surrogates, as in Python's file names.
py::str to_text(std::string_view bytes);

/// The bytes of a str, bytes or os.PathLike.
std::string to_path(py::handle path);

/// The next item of `iterator`, or a null object at its end.
py::object next_of(py::handle iterator);

/// An Object that has a Python form of its own.
class HasPythonForm {
 public:
  virtual ~HasPythonForm() = default;
  virtual py::object to_python(Flavor flavor) const = 0;
};

/// How Python sees a native Object that is neither lazy nor a HasPythonForm.
class ObjectHandle {
 public:
  explicit ObjectHandle(Value value) : value_(std::move(value)) {}
  const Value& value() const { return value_; }

 private:
  Value value_;
};

/// Objects of this wire name reach Python as `wrap` makes them. If the result has an attribute
/// `_headrace_object` that is an ObjectHandle, `from_python` turns it back.
void register_python_form(std::string_view wire_name, py::object (*wrap)(const Value&, Flavor));

}  // namespace hr::python
