#include "python/bindings/engine/function.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>

#include "base/error.h"
#include "python/bindings/convert.h"
#include "python/bindings/engine/objects.h"
#include "python/bindings/engine/running.h"
#include "python/bindings/engine/tensor_type.h"
#include "python/bindings/engine/traced.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/dispatch/table.h"

namespace hr::python {
namespace {

using dispatch::Op;

struct FunctionObject {
  PyObject head;
  vectorcallfunc call;
  Function* function;
};

/// Inside Tensor.__headrace_function__, which would otherwise find itself again.
thread_local bool overrides_disabled = false;

auto& registry(bool methods) {
  static auto& both = *new std::array<std::map<std::string, Function, std::less<>>, 2>();
  return both[methods ? 1 : 0];
}

Function& named(std::string_view name, bool method) {
  return registry(method)
      .try_emplace(std::string(name), Function{std::string(name), method})
      .first->second;
}

bool has_override(py::handle object) {
  static PyObject* const name = PyUnicode_InternFromString("__headrace_function__");
  if (overrides_disabled || Py_IS_TYPE(object.ptr(), plain_tensor_type)) {
    return false;
  }
  const PyObject* found = _PyType_Lookup(Py_TYPE(object.ptr()), name);
  return found != nullptr && found != Py_None;
}

std::span<PyObject* const> all_arguments(const Call& call) {
  const std::size_t keywords = call.keywords == nullptr ? 0 : items_of(call.keywords).size();
  return {call.positional.data(), call.positional.size() + keywords};
}

std::pair<py::tuple, py::dict> unpacked(const Call& call) {
  py::tuple positional(call.positional.size());
  py::dict keywords;
  const auto all = all_arguments(call);
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i < positional.size()) {
      positional[i] = py::handle(all[i]);
    } else {
      keywords[items_of(call.keywords)[i - positional.size()]] = py::handle(all[i]);
    }
  }
  return {std::move(positional), std::move(keywords)};
}

void warn_of_old_form(const Function& function, const Form& form) {
  const auto current = std::ranges::find(function.forms, form.op, &Form::op);
  const std::string text = "this order of arguments is deprecated: " + function.name +
                           signatures_of(form)[0] + "\nUse " + function.name +
                           signatures_of(*current)[0];
  if (PyErr_WarnEx(PyExc_UserWarning, text.c_str(), 1) != 0) {
    throw py::error_already_set();
  }
}

[[noreturn]] void refuse(const Function& function, const Call& call) {
  std::string text = function.name + "()";
  Frame frame;
  if (function.forms.size() == 1 && !frame.parse(function.forms[0], call, true) &&
      frame.wrong_slot() != nullptr) {
    text += std::string(": argument '") + PyUnicode_AsUTF8(frame.wrong_slot()->name) +
            "' cannot be this " + Py_TYPE(frame.wrong_object())->tp_name + ". Expected:";
  } else {
    const auto [positional, keywords] = unpacked(call);
    text += " received an invalid combination of arguments: got (" +
            helper("overrides", "_describe")(positional, keywords).cast<std::string>() +
            "), but expected one of:";
  }
  for (const Form& form : function.forms) {
    text += "\n * " + signatures_of(form)[0];
  }
  throw TypeError(text);
}

Function& function_of(PyObject* object) {
  return *reinterpret_cast<FunctionObject*>(object)->function;
}

PyObject* vectorcall(PyObject* self, PyObject* const* arguments, std::size_t count,
                     PyObject* keywords) {
  const auto positional = static_cast<std::size_t>(PyVectorcall_NARGS(count));
  return guarded([&] { return function_of(self)(Call{{arguments, positional}, keywords}); });
}

PyObject* bind_to(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  return instance == nullptr || instance == Py_None ? Py_NewRef(self)
                                                    : PyMethod_New(self, instance);
}

/// Without its module.
std::string bare_name(const Function& function) {
  return function.name.substr(function.name.find('.') + 1);
}

py::object name_of(const Function& function) {
  return to_text(bare_name(function));
}

py::object qualified_name(const Function& function) {
  return to_text((function.is_method ? "Tensor." : "") + bare_name(function));
}

py::object module_name(const Function& function) {
  const std::size_t dot = function.name.find('.');
  return to_text(dot == std::string::npos ? "headrace._operators"
                                          : "headrace._ops." + function.name.substr(0, dot));
}

/// Each signature with its summary.
py::object signatures(const Function& function) {
  py::list pairs;
  for (const Form& form : function.forms) {
    for (const std::string& signature : signatures_of(form)) {
      pairs.append(py::make_tuple(signature, form.op->summary));
    }
  }
  if (const py::handle extension = function.extension) {
    pairs.append(py::make_tuple(extension.attr("signature"), extension.attr("summary")));
  }
  return pairs;
}

py::object docstring(const Function& function) {
  std::string text;
  for (const Form& form : function.forms) {
    for (const std::string& signature : signatures_of(form)) {
      text += bare_name(function) + signature + "\n";
    }
    text += "    " + form.op->summary + (form.in_place ? " In place.\n" : "\n");
  }
  if (const py::handle extension = function.extension) {
    text += bare_name(function) + extension.attr("signature").cast<std::string>() + "\n    " +
            extension.attr("summary").cast<std::string>() + "\n";
  }
  return to_text(text);
}

/// The name in the table, which an alias does not have; None for a handler.
py::object operator_name(const Function& function) {
  const Form& form = function.forms[0];
  return form.handler != nullptr ? py::object(py::none()) : to_text(form.op->name);
}

template <py::object (*kGet)(const Function&)>
PyObject* getter(PyObject* self, void* /*closure*/) {
  return guarded([&] { return kGet(function_of(self)); });
}

PyObject* text_of(PyObject* self) {
  const Function& function = function_of(self);
  return PyUnicode_FromFormat(
      function.is_method ? "<method headrace.Tensor.%s>" : "<function headrace.%s>",
      function.name.c_str());
}

PyObject* pickled(PyObject* self, PyObject* /*none*/) {
  return getter<qualified_name>(self, nullptr);
}

/// A static type, whose instances can have a `__module__` and a `__doc__` of their own.
PyTypeObject* make_type(bool method) {
  static std::array<PyGetSetDef, 7> properties{{{"__name__", getter<name_of>},
                                                {"__qualname__", getter<qualified_name>},
                                                {"__module__", getter<module_name>},
                                                {"__doc__", getter<docstring>},
                                                {"_signatures", getter<signatures>},
                                                {"_operator", getter<operator_name>}}};
  static std::array<PyMethodDef, 2> methods{{{"__reduce__", pickled, METH_NOARGS}}};
  auto* type = new PyTypeObject{};
  Py_SET_REFCNT(type, 1);
  type->tp_name = method ? "headrace._C.method" : "headrace._C.function";
  type->tp_basicsize = sizeof(FunctionObject);
  type->tp_flags =
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | (method ? Py_TPFLAGS_METHOD_DESCRIPTOR : 0);
  type->tp_vectorcall_offset = offsetof(FunctionObject, call);
  type->tp_call = PyVectorcall_Call;
  type->tp_descr_get = method ? bind_to : nullptr;
  type->tp_repr = text_of;
  type->tp_getset = properties.data();
  type->tp_methods = methods.data();
  if (PyType_Ready(type) != 0) {
    throw py::error_already_set();
  }
  return type;
}

/// The named tuple of an operator's results.
PyTypeObject* tuple_type(const Op& op, const py::dict& types) {
  const std::string title = tuple_name(op);
  if (!types.contains(title)) {
    // The type keeps pointing at both.
    auto* fields = new PyStructSequence_Field[op.result_names.size() + 1]();
    const auto* name = new std::string("headrace.return_types." + title);
    for (std::size_t i = 0; i < op.result_names.size(); ++i) {
      fields[i].name = op.result_names[i].c_str();
    }
    PyStructSequence_Desc layout{name->c_str(), nullptr, fields,
                                 static_cast<int>(op.result_names.size())};
    types[title.c_str()] = owned(reinterpret_cast<PyObject*>(PyStructSequence_NewType(&layout)));
  }
  return reinterpret_cast<PyTypeObject*>(py::object(types[title.c_str()]).release().ptr());
}

void add_forms(const Op& op, const std::string& name, PyTypeObject* results) {
  const auto add = [&](bool method, bool in_place) {
    Function& function = named(in_place ? name + "_" : name, method);
    function.forms.push_back(make_form(op, op, method, in_place));
    function.forms.back().tuple_type = results;
    for (const dispatch::Schema& old : op.old_forms) {
      function.old_forms.push_back(make_form(op, old, method, in_place));
      function.old_forms.back().tuple_type = results;
    }
  };
  const bool has_methods = op.method && !name.starts_with('_') && name.find('.') == name.npos;
  if (op.function && op.functional) {
    add(false, false);
  }
  if (op.function && op.in_place && !(op.functional && has_methods)) {
    add(false, true);
  }
  if (has_methods && op.functional) {
    add(true, false);
  }
  if (has_methods && op.in_place) {
    add(true, true);
  }
}

void add_operators(const py::dict& tuple_types) {
  for (const Op& op : dispatch::operators()) {
    if (op.name.starts_with('_') && !op.function) {
      continue;
    }
    PyTypeObject* results =
        op.returns == dispatch::Returns::tuple ? tuple_type(op, tuple_types) : nullptr;
    add_forms(op, op.name, results);
  }
  // An alias stands for all the overloads of its name, whichever of them declares it.
  for (const Op& op : dispatch::operators()) {
    for (const std::string& alias : op.aliases) {
      for (const bool method : {false, true}) {
        for (const char* suffix : {"", "_"}) {
          const auto found = registry(method).find(op.name + suffix);
          if (found != registry(method).end()) {
            named(alias + suffix, method).forms = found->second.forms;
          }
        }
      }
    }
  }
}

py::handle give_object(Function& function, PyTypeObject* type) {
  function.object = owned(type->tp_alloc(type, 0)).release().ptr();
  reinterpret_cast<FunctionObject*>(function.object)->call = vectorcall;
  reinterpret_cast<FunctionObject*>(function.object)->function = &function;
  return function.object;
}

/// The functions of the extensions that were opened since the last call. A name that is defined
/// again gets a new function, since another thread may be running the old one.
py::dict bind_new_operators(PyTypeObject* type) {
  const std::vector<const Op*> ops = dispatch::define_new_operators();
  for (const Op* op : ops) {
    for (const char* suffix : {"", "_"}) {
      static auto& retired = *new std::vector<decltype(registry(false).extract(""))>();
      retired.push_back(registry(false).extract(op->name + suffix));
    }
  }
  const py::dict tuple_types;
  for (const Op* op : ops) {
    add_forms(*op, op->name,
              op->returns == dispatch::Returns::tuple ? tuple_type(*op, tuple_types) : nullptr);
  }
  py::dict functions;
  for (auto& [name, function] : registry(false)) {
    if (function.object == nullptr) {
      functions[name.c_str()] = give_object(function, type);
    }
  }
  return functions;
}

}  // namespace

py::object Function::attempt(const Call& call) const {
  Frame frame;
  const auto fitting = [&](const std::vector<Form>& candidates, bool lenient) -> const Form* {
    for (const Form& form : candidates) {
      if (frame.parse(form, call, lenient)) {
        return &form;
      }
    }
    return nullptr;
  };
  const auto perform = [&](const Form& form) {
    return is_tracing() ? run_traced(form, frame.values(), call) : run(form, frame.values());
  };
  const Form* form = fitting(forms, false);
  if (form != nullptr && !frame.has_subclass()) [[likely]] {
    return perform(*form);
  }
  if (py::object result = overridden(object, call)) {
    return result;
  }
  form = form != nullptr ? form : fitting(forms, true);
  form = form != nullptr ? form : fitting(old_forms, true);
  if (form != nullptr) {
    if (form->old) {
      warn_of_old_form(*this, *form);
    }
    return perform(*form);
  }
  if (extension == nullptr) {
    return {};
  }
  const auto [positional, keywords] = unpacked(call);
  const py::object result = py::handle(extension)(positional, keywords);
  return result.ptr() == Py_NotImplemented ? py::object() : result;
}

py::object Function::operator()(const Call& call) const {
  py::object result = attempt(call);
  if (!result) [[unlikely]] {
    refuse(*this, call);
  }
  return result;
}

Function& function_named(std::string_view name) {
  return named(name, false);
}

Function& method_named(std::string_view name) {
  return named(name, true);
}

void define_handler(std::string_view schema, const char* result, std::string summary,
                    Handler handler) {
  auto* op = new Op{dispatch::parse_schema(schema), std::move(summary)};
  // Nothing is written to `out`, and `self` may name its dimensions.
  op->returns = dispatch::Returns::boolean;
  if (op->method) {
    op->tensor_parameters.push_back(0);
  }
  for (const bool method : {false, true}) {
    if (method ? op->method : op->function) {
      Form& form = named(op->name, method).forms.emplace_back(make_form(*op, *op, method, false));
      form.handler = handler;
      form.handler_result = result;
    }
  }
}

py::object overridden(py::handle function, const Call& call) {
  const auto holds_override = [](PyObject* object) {
    return has_override(object) ||
           (is_list_or_tuple(object) && std::ranges::any_of(items_of(object), has_override));
  };
  if (std::ranges::none_of(all_arguments(call), holds_override)) {
    return {};
  }
  const auto [positional, keywords] = unpacked(call);
  return helper("overrides", "_handle_call")(function, positional, keywords);
}

void bind_functions(py::module_& module) {
  const py::dict tuple_types;
  const py::dict functions;
  const py::dict private_functions;
  add_operators(tuple_types);
  for (const bool method : {false, true}) {
    PyTypeObject* type = make_type(method);
    if (!method) {
      module.def("bind_new_operators", [type] { return bind_new_operators(type); });
    }
    for (auto& [name, function] : registry(method)) {
      give_object(function, type);
      if (method) {
        tensor_type().attr(name.c_str()) = py::handle(function.object);
      } else {
        (name.starts_with('_') ? private_functions : functions)[name.c_str()] =
            py::handle(function.object);
      }
    }
  }
  module.attr("functions") = functions;
  module.attr("private_functions") = private_functions;
  module.attr("return_types") = tuple_types;
  module.def("extend", [](const std::string& name, bool method, py::object extension) {
    registry(method).at(name).extension = extension.release().ptr();
  });
  module.def("has_override", has_override);
  module.def("call_plainly",
             [](py::handle function, const py::tuple& positional, const py::dict& keywords) {
               const dispatch::Scoped disabled(overrides_disabled, true);
               return function(*positional, **keywords);
             });
}

}  // namespace hr::python
