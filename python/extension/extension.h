/// For a module that headrace.utils.cpp_extension builds: all of headrace, `define` for new
/// operators, and pybind11 with conversions for Tensor, Value, Pipe and TransformPtr.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

// Under -fvisibility=hidden, the module would get a default generator of its own.
#pragma GCC visibility push(default)
#include <headrace/headrace.h>

#include "python/extension/objects.h"
#include "tensor_engine/dispatch/define.h"
#pragma GCC visibility pop

namespace py = pybind11;

namespace hr::extension {

template <class T>
class __attribute__((visibility("hidden"))) Caster {
 public:
  template <class U>
  using cast_op_type = py::detail::movable_cast_op_type<U>;

  bool load(py::handle source, bool /*convert*/) { return from_python(source.ptr(), value_); }
  static py::handle cast(const T& value, py::return_value_policy /*policy*/,
                         py::handle /*parent*/) {
    return to_python(value);
  }

  operator T*() { return &*value_; }
  operator T&() { return *value_; }
  operator T&&() && { return std::move(*value_); }

 private:
  std::optional<T> value_;
};

static const bool kTranslates = (py::register_local_exception_translator(translate), true);

}  // namespace hr::extension

namespace pybind11::detail {

template <>
struct type_caster<hr::Tensor> : hr::extension::Caster<hr::Tensor> {
  static constexpr auto name = const_name("headrace.Tensor");
};

template <>
struct type_caster<hr::Value> : hr::extension::Caster<hr::Value> {
  static constexpr auto name = const_name("object");
};

template <>
struct type_caster<hr::Pipe> : hr::extension::Caster<hr::Pipe> {
  static constexpr auto name = const_name("headrace.datapipes.DataPipe");
};

template <>
struct type_caster<hr::TransformPtr> : hr::extension::Caster<hr::TransformPtr> {
  static constexpr auto name = const_name("Callable");
};

}  // namespace pybind11::detail
