/// What an extension module needs of headrace's own: its objects, to and from Python. Everything
/// here needs the GIL. No type of pybind11 crosses, so the two may have different versions of it.
#pragma once

#include <Python.h>

#include <exception>
#include <optional>

#include "datapipes/pipe.h"

// Modules are built with their symbols hidden.
#pragma GCC visibility push(default)

namespace hr::extension {

/// Each gives a new reference, or null with an exception set.
PyObject* to_python(const Tensor& tensor) noexcept;
PyObject* to_python(const Value& value) noexcept;
PyObject* to_python(const Pipe& pipe) noexcept;
PyObject* to_python(const TransformPtr& transform) noexcept;

/// Each is false if the object is something else.
bool from_python(PyObject* object, std::optional<Tensor>& tensor) noexcept;
bool from_python(PyObject* object, std::optional<Value>& value) noexcept;
bool from_python(PyObject* object, std::optional<Pipe>& pipe) noexcept;
bool from_python(PyObject* object, std::optional<TransformPtr>& transform) noexcept;

/// Sets the Python exception for an error of headrace's, and throws any other again.
void translate(std::exception_ptr thrown);

}  // namespace hr::extension

#pragma GCC visibility pop
