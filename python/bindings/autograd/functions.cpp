/// Custom functions, and the derivatives and checks of whole functions.
#include <pybind11/stl.h>

#include "base/error.h"
#include "python/bindings/autograd/callbacks.h"
#include "tensor_engine/autograd/checkpoint.h"
#include "tensor_engine/autograd/function.h"
#include "tensor_engine/autograd/functional.h"

namespace hr::python {
namespace {

using autograd::Context;
using Tensors = std::vector<Tensor>;

/// Weak, since the node holds the Python object that holds this.
struct ContextHandle {
  std::weak_ptr<Context> context;

  std::shared_ptr<Context> get() const {
    std::shared_ptr<Context> alive = context.lock();
    if (!alive) {
      throw Error("the graph that this context belongs to has been freed");
    }
    return alive;
  }
};

py::tuple apply_function(const std::string& name, py::handle inputs, py::handle forward,
                         py::handle backward) {
  return tuple_of_tensors(autograd::apply_function(
      name, tensors_in(inputs),
      [&](const std::shared_ptr<Context>& context) {
        return tensors_in(forward(ContextHandle{context}));
      },
      [backward = shared_ref(backward)](Context& /*context*/, const Tensors& gradients) {
        return with_python(
            [&] { return tensors_in(backward->get()(tuple_of_tensors(gradients))); });
      }));
}

/// Runs `work(function, inputs)` without the GIL, which a backward pass may not wait with.
template <class Work>
auto differentiate(py::handle function, py::handle inputs, const Work& work) {
  const Tensors tensors = tensors_in(inputs);
  const autograd::TensorFunction native = [function](const Tensors& arguments) {
    return with_python([&] { return tensors_in(function(tuple_of_tensors(arguments))); });
  };
  return without_gil([&] { return work(native, tensors); });
}

}  // namespace

void bind_derivatives(py::module_& module) {
  py::class_<ContextHandle>(module, "Context")
      .def("saved_tensors",
           [](const ContextHandle& self) { return tuple_of_tensors(self.get()->saved_tensors()); })
      .def("needs_input_grad",
           [](const ContextHandle& self, std::size_t input) {
             return self.get()->needs_input_grad(input);
           })
      .def("settle", [](const ContextHandle& self, py::handle saved, py::handle dirty,
                        py::handle constant, bool materialize) {
        const std::shared_ptr<Context> context = self.get();
        context->save_for_backward(tensors_in(saved));
        context->mark_dirty(tensors_in(dirty));
        context->mark_non_differentiable(tensors_in(constant));
        context->set_materialize_grads(materialize);
      });
  module.def("apply_function", &apply_function);
  module.def("checkpoint", [](py::handle run, py::handle inputs, bool preserve_rng_state) {
    const autograd::Segment segment = [run = shared_ref(run)](const Tensors& /*inputs*/) {
      with_python([&] { run->get()(); });
      return Tensors();
    };
    autograd::checkpoint(segment, tensors_in(inputs), {preserve_rng_state});
  });
  module.def("product", [](bool forward, py::handle function, py::handle inputs, py::handle v,
                           bool create_graph, bool strict) {
    const Tensors vector = tensors_in(v);
    return differentiate(function, inputs, [&](const auto& native, const Tensors& tensors) {
      return (forward ? autograd::jvp : autograd::vjp)(native, tensors, vector,
                                                       {create_graph, strict});
    });
  });
  module.def("jacobian", [](bool of_gradient, py::handle function, py::handle inputs,
                            bool create_graph, bool strict) {
    return differentiate(function, inputs, [&](const auto& native, const Tensors& tensors) {
      return (of_gradient ? autograd::hessian : autograd::jacobian)(native, tensors,
                                                                    {create_graph, strict});
    });
  });
  // It gives the mismatch, or "". With `grad_outputs`, it checks the second derivatives.
  module.def("gradcheck", [](py::handle function, py::handle inputs, py::handle grad_outputs,
                             double eps, double atol, double rtol) {
    const bool second = !grad_outputs.is_none();
    const Tensors given = second ? tensors_in(grad_outputs) : Tensors();
    return differentiate(function, inputs, [&](const auto& native, const Tensors& tensors) {
      try {
        if (second) {
          autograd::gradgradcheck(native, tensors, given, {eps, atol, rtol});
        } else {
          autograd::gradcheck(native, tensors, {eps, atol, rtol});
        }
        return std::string();
      } catch (const autograd::GradcheckError& error) {
        return std::string(error.what());
      }
    });
  });
}

}  // namespace hr::python
