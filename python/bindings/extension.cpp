/// The functions that extension modules link to.
#include "python/bindings/convert.h"
#include "python/bindings/errors.h"
#include "python/bindings/python_object.h"
#include "python/extension/objects.h"

namespace hr::extension {
namespace {

namespace py = pybind11;
using python::helper;

template <class Make>
// NOLINTNEXTLINE(bugprone-exception-escape): only if pybind11 cannot start
PyObject* made(const Make& make) noexcept {
  try {
    return py::object(make()).release().ptr();
  } catch (...) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
}

template <class T, class Take>
bool taken(std::optional<T>& target, const Take& take) noexcept {
  try {
    target = take();
    return true;
  } catch (...) {
    return false;
  }
}

}  // namespace

PyObject* to_python(const Tensor& tensor) noexcept {
  return made([&] { return python::wrap(tensor); });
}

PyObject* to_python(const Value& value) noexcept {
  return made([&] { return python::to_python(value); });
}

PyObject* to_python(const Pipe& pipe) noexcept {
  return made([&] { return helper("_extensions", "NativePipe")(pipe); });
}

PyObject* to_python(const TransformPtr& transform) noexcept {
  return made([&]() -> py::object {
    return transform ? helper("_extensions", "NativeStep")(python::TransformHandle{transform})
                     : py::none();
  });
}

bool from_python(PyObject* object, std::optional<Tensor>& tensor) noexcept {
  const Tensor* found = python::tensor_in(object);
  return found != nullptr && taken(tensor, [&] { return *found; });
}

bool from_python(PyObject* object, std::optional<Value>& value) noexcept {
  return taken(value, [&] { return python::from_python(object); });
}

bool from_python(PyObject* object, std::optional<Pipe>& pipe) noexcept {
  return taken(pipe, [&] {
    return helper("datapipes._pipe", "native_of")(py::handle(object)).cast<Pipe>();
  });
}

bool from_python(PyObject* object, std::optional<TransformPtr>& transform) noexcept {
  return taken(transform, [&] {
    const py::object native =
        helper("transforms._lowering", "native_transform")(py::handle(object));
    return native.cast<python::TransformHandle>().transform;
  });
}

void translate(std::exception_ptr thrown) {
  python::translate(std::move(thrown));
}

}  // namespace hr::extension
