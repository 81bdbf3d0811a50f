/// The graph form, under headrace.fx, and its interpreter and tracer, under headrace.jit.
#include "tensor_engine/graph/graph.h"

#include <pybind11/stl.h>

#include <algorithm>

#include "base/error.h"
#include "python/bindings/convert.h"
#include "python/bindings/engine/objects.h"
#include "python/bindings/engine/running.h"
#include "python/bindings/engine/traced.h"
#include "python/bindings/graph/terms.h"
#include "python/bindings/training.h"
#include "tensor_engine/graph/interpreter.h"
#include "tensor_engine/graph/tensors.h"
#include "tensor_engine/graph/tracer.h"

namespace hr::python {
namespace {

using graph::Builtin;
using graph::Graph;
using graph::Kind;
using graph::Node;
using graph::Signature;
using graph::Step;
using graph::Term;
using graph::Tracer;

/// headrace.fx.Node keeps the graph alive, and a traced number its tracer.
constexpr auto kBorrowed = py::return_value_policy::reference;

template <class Enum>
Enum member_named(std::string_view name) {
  for (int i = 0; graph::name_of(static_cast<Enum>(i)) != "unknown"; ++i) {
    if (graph::name_of(static_cast<Enum>(i)) == name) {
      return static_cast<Enum>(i);
    }
  }
  throw std::invalid_argument("a graph has no " + std::string(name));
}

/// The target of a call is its schema and whether it is in place.
void set_target(Step& step, std::string_view kind, py::handle target) {
  Step changed = step;
  changed.kind = member_named<Kind>(kind);
  changed.tensor = {};
  changed.function = changed.kind == Kind::function ? opaque_from(target) : nullptr;
  if (changed.kind == Kind::call) {
    changed.op = &dispatch::find_operator(target[py::int_(0)].cast<std::string>());
    changed.in_place = target[py::int_(1)].cast<bool>();
  } else if (changed.kind == Kind::builtin) {
    changed.builtin = member_named<Builtin>(target.cast<std::string>());
  } else if (changed.kind != Kind::function) {
    changed.target = target.cast<std::string>();
  }
  step = std::move(changed);
}

py::object target_of(const Node& node) {
  switch (node.kind) {
    case Kind::call:
      return py::make_tuple(node.op->text, node.in_place);
    case Kind::builtin:
      return to_text(name_of(node.builtin));
    case Kind::function:
      return to_python(node.function);
    default:
      return to_text(node.target);
  }
}

py::object example_of(const Node& node) {
  if (!node.example) {
    return py::none();
  }
  return py::make_tuple(size_of(node.example->shape), object_of(node.example->dtype));
}

void set_example(Node& node, const std::optional<std::pair<std::vector<std::int64_t>, DType>>& to) {
  node.example.reset();
  if (to) {
    node.example = {to->second, Dims(std::span(to->first))};
  }
}

TensorOptions options_from(const py::dict& given) {
  TensorOptions options;
  for (const auto& [key, value] : given) {
    const auto name = key.cast<std::string>();
    if (name == "dtype" && dtype_in(value.ptr())) {
      options.dtype = dtype_in(value.ptr());
    } else if (name == "device" && device_in(value.ptr())) {
      options.device = device_in(value.ptr());
    } else if (name == "requires_grad") {
      options.requires_grad = value.cast<bool>();
    } else {
      throw TypeError("a tensor's options are a dtype, a device and requires_grad, not this " +
                      name);
    }
  }
  return options;
}

std::vector<Term> arguments_for(const Step& step, const py::tuple& given,
                                bool as_recorded = false) {
  std::vector<Term> terms;
  for (const py::handle argument : given) {
    const bool is_options = step.kind == Kind::call && PyDict_Check(argument.ptr()) &&
                            step.op->options_parameter == std::ssize(terms);
    terms.push_back(is_options ? Term(options_from(argument.cast<py::dict>()))
                               : term_from(argument, as_recorded));
  }
  return terms;
}

Node::Keywords keywords_from(const py::dict& given) {
  Node::Keywords keywords;
  for (const auto& [name, value] : given) {
    keywords.emplace_back(name.cast<std::string>(), term_from(value));
  }
  return keywords;
}

py::dict keywords_of(const Node& node) {
  py::dict keywords;
  for (const auto& [name, value] : node.keywords()) {
    keywords[to_text(name)] = to_python(value);
  }
  return keywords;
}

Node* add_node(Graph& graph, std::string_view kind, py::handle target, const py::tuple& arguments,
               const py::dict& keywords, std::string_view name) {
  Step step;
  set_target(step, kind, target);
  std::vector<Term> terms = arguments_for(step, arguments);
  if (step.kind != Kind::call) {
    return graph.add(std::move(step), std::move(terms), keywords_from(keywords), name);
  }
  Node* node = graph.add_call(*step.op, std::move(terms), keywords_from(keywords));
  node->in_place = step.in_place;
  if (!name.empty()) {
    graph.rename(*node, name);
  }
  return node;
}

/// Calls an operator with all its arguments in order, so that a trace sees traced numbers.
py::object call_operator(py::handle target, const py::tuple& arguments) {
  Step step;
  set_target(step, "call", target);
  const Announcing announcing;
  if (is_tracing()) {
    Tracer::StandIns stand_ins;
    for (Term& term : arguments_for(step, arguments, true)) {
      stand_ins.emplace_back(stand_ins.size(), std::move(term));
    }
    Tracer::current()->announce(*step.op, std::move(stand_ins));
  }
  const Term result = evaluate(step, arguments_for(step, arguments));
  const auto* tensor = result.get_if<Tensor>();
  return to_python(tensor != nullptr && is_tracing() ? Tracer::current()->told_apart(*tensor)
                                                     : result);
}

void bind_node(py::module_& module) {
  py::class_<Node, std::unique_ptr<Node, py::nodelete>>(module, "GraphNode")
      .def_property("name", &Node::name,
                    [](Node& self, std::string_view name) { self.graph().rename(self, name); })
      .def_property_readonly("kind", [](const Node& self) { return name_of(self.kind); })
      .def_property_readonly("target", target_of)
      .def("set_target", [](Node& self, std::string_view kind,
                            py::handle target) { set_target(self, kind, target); })
      .def_readwrite("tensor", &Node::tensor)
      .def_readwrite("no_grad", &Node::no_grad)
      .def_readwrite("module_path", &Node::module_path)
      .def_readwrite("module_type", &Node::module_type)
      .def_property(
          "signature", [](const Node& self) { return to_string(self.signature); },
          [](Node& self, std::string_view text) { self.signature = Signature::parse(text); })
      .def_property("example", example_of, set_example)
      .def_property_readonly("erased", &Node::erased)
      .def_property_readonly("previous", &Node::previous, kBorrowed)
      .def_property_readonly("next", &Node::next, kBorrowed)
      .def_property_readonly(
          "arguments", [](const Node& self) { return to_python(Term::tuple(self.arguments())); })
      .def_property_readonly("keywords", keywords_of)
      .def("set_arguments",
           [](Node& self, const py::tuple& arguments, const py::dict& keywords) {
             self.set_arguments(arguments_for(self, arguments), keywords_from(keywords));
           })
      .def("inputs", &Node::inputs, kBorrowed)
      .def("users", &Node::users, kBorrowed)
      .def("replace_input",
           [](Node& self, Node& old, py::handle with) { self.replace_input(old, term_from(with)); })
      .def("has_effect", &Node::has_effect)
      .def("__str__", [](const Node& self) { return to_string(self); });
}

void bind_form(py::module_& module) {
  py::class_<Graph, std::shared_ptr<Graph>>(module, "Graph")
      .def(py::init<>())
      .def("copy", [](const Graph& self) { return self; })
      .def("nodes", &Graph::nodes, kBorrowed)
      .def_property_readonly("first", &Graph::first, kBorrowed)
      .def_property_readonly("last", &Graph::last, kBorrowed)
      .def_property("insertion_point", &Graph::insertion_point, &Graph::insert_before, kBorrowed)
      .def("add", add_node, kBorrowed)
      .def(
          "add_like",
          [](Graph& self, const Node& like, const py::tuple& arguments, const py::dict& keywords) {
            return self.add(like, arguments_for(like, arguments), keywords_from(keywords),
                            like.name());
          },
          kBorrowed)
      .def("move", &Graph::move)
      .def("erase", &Graph::erase)
      .def("erase_dead_nodes",
           [](Graph& self, const py::function& has_effect) {
             return self.erase_dead_nodes([&](const Node& node) -> bool {
               return py::bool_(has_effect(py::cast(&node, kBorrowed)));
             });
           })
      .def("lint", &Graph::lint)
      .def("check", &Graph::check)
      .def("__len__", &Graph::size)
      .def("__str__", [](const Graph& self) { return to_string(self); });
  module.def("call_operator", call_operator);
  module.def("check_signature", [](std::string_view text, py::handle value, std::string_view what) {
    Signature::parse(text).check(term_from(value), what);
  });
}

py::object run_graph(const graph::Interpreter& interpreter, const py::tuple& positional,
                     const py::dict& named) {
  std::vector<Term> arguments = arguments_for({.kind = Kind::input}, positional);
  const Node::Keywords keywords = keywords_from(named);
  std::vector<const TensorImpl*> used;
  const auto use = [&](const Term& argument) {
    for (const Tensor& tensor : tensors_in(argument)) {
      used.push_back(tensor.impl().get());
    }
  };
  std::ranges::for_each(arguments, use);
  std::ranges::for_each(keywords, use, &Node::Keywords::value_type::second);
  for (const Node* node = interpreter.graph().first(); node != nullptr; node = node->next()) {
    if (node->tensor.defined()) {
      used.push_back(node->tensor.impl().get());
    }
  }
  Term result;
  {
    const Working working(std::move(used));
    result = interpreter.run(std::move(arguments), keywords);
  }
  return to_python(result);
}

py::object add_input(const py::object& tracer, std::string keyword, py::handle example) {
  const py::handle number_type(reinterpret_cast<PyObject*>(traced_number_type));
  const auto number = [&](Node& node, const Term& value) {
    return Term(Term::Data(opaque_from(number_type(tracer, to_python(&node), to_python(value)))));
  };
  return to_python(
      tracer.cast<Tracer&>().add_input(std::move(keyword), term_from(example), number));
}

void bind_tracer(py::module_& module) {
  module.def("set_traced_number_type", [](py::type type) {
    traced_number_type = reinterpret_cast<PyTypeObject*>(type.release().ptr());
  });
  module.def("note_value_read", note_value_read);
  module.def("call_untraced", [](const py::function& function, const py::args& arguments) {
    dispatch::Observer*& observer = dispatch::modes().observer;
    const dispatch::Scoped paused(observer, is_tracing() ? nullptr : observer);
    return function(*arguments);
  });
  module.def("current_tracer", &Tracer::current, kBorrowed);
  py::class_<Tracer>(module, "Tracer")
      .def(py::init<>())
      .def("add_input", add_input)
      .def("add_state",
           [](Tracer& self, std::string_view kind, std::string name, const Tensor& tensor) {
             self.add_state(member_named<Kind>(kind), std::move(name), tensor);
           })
      .def(
          "add_builtin",
          [](Tracer& self, std::string_view name, py::handle a, py::handle b) {
            return self.add_builtin(member_named<Builtin>(name), term_from(a, true),
                                    term_from(b, true));
          },
          kBorrowed)
      .def("enter", &Tracer::enter)
      .def("leave", &Tracer::leave)
      .def("stop", &Tracer::stop)
      .def("take_warnings", &Tracer::take_warnings)
      .def("finish", [](Tracer& self, py::handle result) {
        return self.finish(term_from(result, true), Signature::of(term_from(result)));
      });
}

}  // namespace

void bind_graph(py::module_& module) {
  bind_node(module);
  bind_form(module);
  bind_tracer(module);
  py::class_<graph::Interpreter>(module, "Interpreter")
      .def(py::init<const Graph&>())
      .def("run", run_graph);
}

}  // namespace hr::python
