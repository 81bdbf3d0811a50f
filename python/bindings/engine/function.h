/// The functions of the package and the methods of Tensor: each a name with its forms.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "python/bindings/engine/parser.h"

namespace hr::python {

/// It lives as long as the process.
struct Function {
  std::string name;
  bool is_method = false;

  /// In the order in which they are tried.
  std::vector<Form> forms;
  std::vector<Form> old_forms;

  /// The Python callable.
  PyObject* object = nullptr;

  /// Null, or Python code for the spellings that no schema has. It is given the arguments and the
  /// keywords of a call that fits no form, and returns NotImplemented if it cannot take it either.
  PyObject* extension = nullptr;

  /// A null object if the call fits no form and no argument overrides it.
  py::object attempt(const Call& call) const;

  /// Raises TypeError instead.
  py::object operator()(const Call& call) const;
  py::object operator()(std::initializer_list<PyObject*> arguments) const {
    return (*this)(Call{arguments});
  }
};

/// These make one without forms, if there is none of that name.
Function& function_named(std::string_view name);
Function& method_named(std::string_view name);

/// Adds a function or a method that is no operator. `result` is its annotation.
void define_handler(std::string_view schema, const char* result, std::string summary,
                    Handler handler);

/// Binds the operator table and the handlers. The functions go in the dict `functions`.
void bind_functions(py::module_& module);

/// What `__headrace_function__` of the arguments makes of a call; a null object if none has one.
py::object overridden(py::handle function, const Call& call);

}  // namespace hr::python
