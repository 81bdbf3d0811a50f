/// A tensor's part in autograd, backward passes, hooks and modes.
#include <pybind11/stl.h>

#include "base/error.h"
#include "python/bindings/autograd/callbacks.h"
#include "python/bindings/module.h"
#include "tensor_engine/autograd/anomaly.h"
#include "tensor_engine/autograd/backward.h"
#include "tensor_engine/autograd/history.h"
#include "tensor_engine/autograd/hooks.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::python {
namespace {

using autograd::Node;
using Tensors = std::vector<Tensor>;

Tensor tensor_or_none(py::handle object) {
  const Tensor* tensor = tensor_in(object);
  if (tensor == nullptr && !object.is_none()) {
    throw TypeError(std::string("expected a tensor or None, found ") +
                    Py_TYPE(object.ptr())->tp_name);
  }
  return tensor == nullptr ? Tensor() : *tensor;
}

/// A node that Python holds. Several of these may stand for one node.
struct NodeHandle {
  std::shared_ptr<Node> node;
};

py::object handle_of(std::shared_ptr<Node> node) {
  return node ? py::cast(NodeHandle{std::move(node)}) : py::none();
}

autograd::HookHandle hook_node(const NodeHandle& self, py::handle hook, bool before) {
  const auto run = [hook = shared_ref(hook), before](Tensors& changed, const Tensors& given) {
    with_python([&] {
      const py::tuple first = tuple_of_tensors(changed);
      const py::object result =
          before ? hook->get()(first) : hook->get()(first, tuple_of_tensors(given));
      if (!result.is_none()) {
        changed = tensors_in(result);
      }
    });
  };
  return autograd::register_hook(*self.node, run, before);
}

void bind_node(py::module_& module) {
  py::class_<autograd::HookHandle>(module, "RemovableHandle", "Takes a hook away again.")
      .def("remove", &autograd::HookHandle::remove, "Does nothing the second time.")
      .def("__enter__", [](py::object self) { return self; })
      .def("__exit__", [](const autograd::HookHandle& self, const py::args&) { self.remove(); });
  py::class_<NodeHandle>(module, "Node", "The backward step of one call.")
      .def(
          "name", [](const NodeHandle& self) { return self.node->name(); },
          "Such as 'MulBackward0'.")
      .def("__repr__", [](const NodeHandle& self) { return "<" + self.node->name() + ">"; })
      .def("__hash__", [](const NodeHandle& self) { return std::hash<Node*>()(self.node.get()); })
      .def(
          "__eq__", [](const NodeHandle& a, const NodeHandle& b) { return a.node == b.node; },
          py::is_operator())
      .def_property_readonly(
          "next_functions",
          [](const NodeHandle& self) {
            py::list edges;
            for (const autograd::Edge& edge : self.node->edges()) {
              edges.append(py::make_tuple(handle_of(edge.node), edge.slot));
            }
            return py::tuple(edges);
          },
          "For each input, the node that gets its gradient, or None, and the number of that node's "
          "output.")
      .def_property_readonly(
          "variable",
          [](const NodeHandle& self) {
            const Tensor leaf = autograd::leaf_of(*self.node);
            if (!leaf.defined()) {
              throw py::attribute_error("only AccumulateGrad has a variable");
            }
            return leaf;
          },
          "The leaf of an AccumulateGrad node.")
      .def(
          "register_hook",
          [](const NodeHandle& self, py::handle hook) { return hook_node(self, hook, false); },
          py::arg("fn"),
          "Calls `fn(grad_inputs, grad_outputs)` after the node has run. It may return other "
          "grad_inputs.")
      .def(
          "register_prehook",
          [](const NodeHandle& self, py::handle hook) { return hook_node(self, hook, true); },
          py::arg("fn"), "Calls `fn(grad_outputs)` before the node runs. It may return others.");
}

template <class Function, class... Extra>
void add_method(const char* name, Function function, const Extra&... extra) {
  tensor_type().attr(name) =
      py::cpp_function(function, py::name(name), py::is_method(tensor_type()), extra...);
}

void add_property(const char* name, const char* doc, const py::cpp_function& get,
                  const py::object& set = py::none(), const py::object& erase = py::none()) {
  const py::handle property(reinterpret_cast<PyObject*>(&PyProperty_Type));
  tensor_type().attr(name) = property(get, set, erase, doc);
}

void bind_attributes() {
  using namespace py::literals;
  add_property("requires_grad", "Whether gradients are computed for it.", &Tensor::requires_grad,
               py::cpp_function([](const Tensor& self, bool required) {
                 if (!self.is_leaf()) {
                   throw Error("requires_grad can be set only on a leaf. Use detach().");
                 }
                 self.requires_grad_(required);
               }));
  add_property("grad", "The sum of the gradients of the backward passes so far, or None.",
               &Tensor::grad, py::cpp_function([](const Tensor& self, py::handle grad) {
                 self.set_grad(tensor_or_none(grad));
               }),
               py::cpp_function([](const Tensor& self) { self.set_grad({}); }));
  add_property("grad_fn", "The node that made it, or None for a leaf.",
               [](const Tensor& self) { return handle_of(autograd::grad_fn(self)); });
  add_property("is_leaf", "Whether no recorded call made it.", &Tensor::is_leaf);
  add_property("retains_grad", "Whether `retain_grad` was called.", &autograd::retains_grad);
  add_method(
      "requires_grad_",
      [](const Tensor& self, bool required) { return Tensor(self.requires_grad_(required)); },
      "requires_grad"_a = true, "Sets `requires_grad`, and returns the tensor.");
  add_method(
      "detach_",
      [](const Tensor& self) {
        autograd::detach_(self);
        return self;
      },
      "Makes it a leaf that requires no gradient.");
  add_method("retain_grad", &autograd::retain_grad, "Makes backward passes fill its `grad`.");
  add_method(
      "register_hook",
      [](const Tensor& self, py::handle hook) {
        return autograd::register_hook(self, [hook = shared_ref(hook)](const Tensor& gradient) {
          return with_python([&] { return tensor_or_none(hook->get()(gradient)); });
        });
      },
      "hook"_a, "Calls `hook` with each gradient, which it may replace by returning another.");
  add_method(
      "register_post_accumulate_grad_hook",
      [](const Tensor& self, py::handle hook) {
        return autograd::register_post_accumulate_grad_hook(
            self, [hook = shared_ref(hook)](const Tensor& leaf) {
              with_python([&] { hook->get()(leaf); });
            });
      },
      "hook"_a, "Calls `hook` with this leaf, each time that its `grad` was added to.");
}

void bind_modes(py::module_& module) {
  module.def("is_grad_enabled", &is_grad_enabled, "Whether this thread records gradients.");
  module.def("set_grad_enabled", [](bool enabled) { dispatch::modes().grad_enabled = enabled; });
  module.def("set_detect_anomaly", &autograd::set_detect_anomaly);
  module.def("is_anomaly_enabled", &autograd::is_anomaly_enabled, "Whether anomaly mode is on.");
  module.def("is_anomaly_check_nan_enabled", &autograd::is_anomaly_check_nan_enabled);
  autograd::set_anomaly_host({
      [] {
        return with_python(
            [] { return helper("autograd._modes", "call_site")().cast<std::string>(); });
      },
      [](const std::string& message) { with_python([&] { helper("_errors", "warn")(message); }); },
  });
}

}  // namespace

Tensors tensors_in(py::handle sequence) {
  Tensors tensors;
  for (const py::handle item : sequence) {
    tensors.push_back(tensor_or_none(item));
  }
  return tensors;
}

py::tuple tuple_of_tensors(const Tensors& tensors) {
  py::tuple tuple(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    tuple[i] = wrap(tensors[i]);
  }
  return tuple;
}

void bind_autograd(py::module_& module) {
  bind_node(module);
  bind_attributes();
  bind_modes(module);
  bind_derivatives(module);
  module.def(
      "backward", [](py::handle outputs, py::handle gradients, std::optional<bool> retain_graph,
                     bool create_graph, py::handle inputs) {
        const Tensors roots = tensors_in(outputs);
        const Tensors given = tensors_in(gradients);
        const autograd::BackwardOptions options{retain_graph, create_graph, tensors_in(inputs)};
        without_gil([&] { autograd::backward(roots, given, options); });
      });
  module.def("grad", [](py::handle outputs, py::handle inputs, py::handle gradients,
                        std::optional<bool> retain_graph, bool create_graph, bool allow_unused) {
    const Tensors roots = tensors_in(outputs);
    const Tensors wanted = tensors_in(inputs);
    const Tensors given = tensors_in(gradients);
    return tuple_of_tensors(without_gil([&] {
      return autograd::grad(roots, wanted, given, {retain_graph, create_graph, allow_unused});
    }));
  });
}

}  // namespace hr::python
