/// Remote calls. headrace/distributed/rpc/_values.py takes Python's own types apart.
#include <pybind11/stl.h>

#include "python/bindings/convert.h"
#include "python/bindings/distributed.h"
#include "python/bindings/distributed/futures.h"
#include "python/bindings/engine/objects.h"
#include "tensor_engine/distributed/rpc/autograd.h"
#include "tensor_engine/distributed/rpc/message.h"
#include "tensor_engine/distributed/rpc/optimizer.h"

namespace hr::python {
namespace {

namespace rpc = distributed::rpc;
using distributed::Future;
using distributed::Seconds;
using MaybeSeconds = std::optional<double>;

rpc::Timeout timeout_of(MaybeSeconds seconds) {
  return seconds ? rpc::Timeout(*seconds) : std::nullopt;
}

/// Takes apart what `from_python` left whole, and would have had pickled.
void take_apart(Value& value) {
  if (value.is_sequence()) {
    for (Value& item : value.items()) {
      take_apart(item);
    }
  } else if (value.kind() == Value::Kind::dict) {
    for (auto& field : value.fields()) {
      take_apart(field.second);
    }
  } else if (value.object_if<HasPythonForm>() != nullptr) {
    const py::object object = to_python(value);
    const Tensor* tensor = tensor_in(object);
    value = tensor != nullptr ? Value(*tensor)
                              : from_python(helper("distributed.rpc._values", "lower")(object));
  }
}

Value sendable(py::handle object) {
  Value value = from_python(object);
  take_apart(value);
  return value;
}

/// The value of an RRef, which stays the same object, and is taken apart only to be sent.
class Kept final : public Object, public HasPythonForm {
 public:
  explicit Kept(py::handle object) : object_(object) {}

  std::string describe() const override { return "a Python object"; }
  std::optional<Value> lower() const override {
    return with_python([&] { return sendable(object_.get()); });
  }
  std::string_view wire_name() const override { return "rpc.kept"; }
  Value to_wire() const override { throw TypeError("the value of an RRef stays with its owner"); }
  py::object to_python(Flavor /*flavor*/) const override {
    return py::reinterpret_borrow<py::object>(object_.get());
  }

 private:
  Ref object_;
};

Value kept(py::handle object) {
  return std::make_shared<Kept>(object);
}

/// The arguments are Refs, which are safe to unwind if the interpreter exits during the call.
py::object call_with(py::handle function, const Value& args, const Value& kwargs) {
  const Ref positional(to_python(args));
  const Ref named(to_python(kwargs));
  return owned(PyObject_Call(function.ptr(), positional.get().ptr(), named.get().ptr()));
}

void register_function(const std::string& name, py::handle function) {
  rpc::register_function(name, [function = std::make_shared<Ref>(function)](const rpc::Call& call) {
    return with_python([&] {
      const py::object result = call_with(function->get(), Tuple{call.args}, call.kwargs);
      if (py::isinstance<ObjectHandle>(result)) {
        return result.cast<const ObjectHandle&>().value();
      }
      return call.is_kept ? kept(result) : sendable(result);
    });
  });
}

void register_optimizer(const std::string& name, py::handle maker) {
  rpc::register_optimizer(name, [maker = std::make_shared<Ref>(maker)](
                                    const std::vector<Tensor>& parameters, const rpc::Call& call) {
    Tuple args{call.args};
    args.items.emplace(args.items.begin(), List(parameters.begin(), parameters.end()));
    const auto step = with_python(
        [&] { return std::make_shared<Ref>(call_with(maker->get(), args, call.kwargs)); });
    return [step] { with_python([&] { step->get()(); }); };
  });
}

ObjectHandle answer_later(py::handle future) {
  return ObjectHandle(rpc::later(future_in(future).then([](const ObjectFuture& done) {
    return with_python([&] { return kept(done.value()->get()); });
  })));
}

std::unique_ptr<rpc::Agent> make_agent(std::string name, int rank, int world_size, std::string host,
                                       std::uint16_t port, std::string secret, double timeout,
                                       int threads, std::uint64_t max_message_bytes) {
  // One Python thread state for all of a thread's calls, since making one takes longer than a call.
  const auto around_thread = [](const std::function<void()>& life) {
    const Gil gil;
    PyThreadState* state = PyEval_SaveThread();
    life();
    restore_thread(state);
  };
  const auto describe_error = [](const ForeignError& error) {
    return with_python([&] {
      return sendable(helper("distributed.rpc._values",
                             "describe")(to_python(error.exception()).attr("error")));
    });
  };
  return std::make_unique<rpc::Agent>(
      rpc::Options{std::move(name), rank, world_size, std::move(host), port, std::move(secret),
                   Seconds(timeout), threads, max_message_bytes, around_thread, describe_error});
}

template <auto kStart, class Finish>
auto caller(Finish finish) {
  return [finish](const rpc::Agent& self, const std::string& to, const std::string& function,
                  const py::tuple& args, const py::dict& kwargs, MaybeSeconds timeout) {
    Value positional = sendable(args);
    Value named = sendable(kwargs);
    const rpc::Worker& worker = self;
    return finish(without_gil([&] {
      return (worker.*kStart)(to, function, std::move(positional.items()),
                              {std::move(named.fields()), timeout_of(timeout)});
    }));
  };
}

py::object object_of(const Value& value) {
  return to_python(value);
}

std::pair<std::string, int> pair_of(const rpc::WorkerInfo& info) {
  return {info.name, info.id};
}

void bind_agent(py::module_& module) {
  using rpc::Agent;
  const py::call_guard<NoGil> released;
  py::class_<Agent>(module, "RpcAgent")
      .def(py::init(&make_agent))
      .def("join", &Agent::join, released)
      .def("close", &Agent::close, released)
      .def("is_closed", &Agent::is_closed)
      .def(
          "shutdown",
          [](const Agent& self, MaybeSeconds timeout) { self.shutdown(timeout_of(timeout)); },
          released)
      .def("own_info", [](const Agent& self) { return pair_of(self.info()); })
      .def("info", [](const Agent& self, const std::string& to) { return pair_of(self.info(to)); })
      .def("info", [](const Agent& self, int to) { return pair_of(self.info(to)); })
      .def("holdings",
           [](const Agent& self) {
             const auto [values, contexts, passes] = self.holdings();
             return std::tuple(values, contexts, passes);
           })
      .def("rpc_sync", caller<&Agent::rpc_sync>(object_of))
      .def("remote", caller<&Agent::remote>(object_of))
      .def("rpc_async", caller<&Agent::rpc_async>([](const Future<Value>& future) {
             return wrap_future(future, object_of);
           }))
      .def("keep",
           [](const Agent& self, py::handle value) { return ObjectHandle(self.keep(kept(value))); })
      .def(
          "backward",
          [](const Agent& self, std::int64_t context, const std::vector<Tensor>& roots,
             bool retain_graph) { rpc::backward(self, context, roots, retain_graph); },
          released)
      .def(
          "gradients",
          [](const Agent& self, std::int64_t context) { return rpc::get_gradients(self, context); },
          released);
}

void bind_references(py::module_& module) {
  register_python_form(rpc::Reference::kWireName, [](const Value& value, Flavor /*flavor*/) {
    return helper("distributed.rpc._calls", "wrap_reference")(ObjectHandle(value));
  });
  module.def("rref_owner",
             [](const ObjectHandle& self) { return pair_of(rpc::RRef(self.value()).owner()); });
  module.def("rref_is_owner",
             [](const ObjectHandle& self) { return rpc::RRef(self.value()).is_owner(); });
  module.def("rref_value", [](const ObjectHandle& self, bool local, MaybeSeconds seconds) {
    const rpc::RRef reference(self.value());
    const rpc::Timeout timeout = timeout_of(seconds);
    return to_python(without_gil(
        [&] { return local ? reference.local_value(timeout) : reference.to_here(timeout); }));
  });
}

void bind_training(py::module_& module) {
  struct ContextHandle {
    std::optional<rpc::AutogradContext> context;
  };
  py::class_<ContextHandle>(module, "RpcContext")
      .def(py::init())
      .def("enter",
           [](ContextHandle& self, const rpc::Agent& agent) {
             if (self.context) {
               throw Error("this context has been entered already");
             }
             return self.context.emplace(agent).id();
           })
      .def("exit", [](ContextHandle& self) { self.context.reset(); });
  py::class_<rpc::DistributedOptimizer>(module, "RpcOptimizer")
      .def(py::init([](const rpc::Agent& agent, const std::string& name, const py::list& parameters,
                       const py::tuple& args, const py::dict& kwargs) {
        std::vector<rpc::RRef> references;
        for (const py::handle parameter : parameters) {
          references.emplace_back(from_python(parameter));
        }
        const Value positional = sendable(args);
        const Value named = sendable(kwargs);
        const NoGil released;
        return rpc::DistributedOptimizer(agent, name, references, positional.items(),
                                         named.fields());
      }))
      .def("step", &rpc::DistributedOptimizer::step, py::call_guard<NoGil>());
}

}  // namespace

void bind_rpc(py::module_& module) {
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const rpc::RemoteError& error) {
      const py::object raised = helper("distributed.rpc._values", "revive")(
          to_text(error.what()), to_python(error.details()));
      PyErr_SetObject(py::type::of(raised).ptr(), raised.ptr());
    }
  });
  module.def("rpc_register", register_function);
  module.def("rpc_register_optimizer", register_optimizer);
  module.def("rpc_later", answer_later);
  bind_agent(module);
  bind_references(module);
  bind_training(module);
}

}  // namespace hr::python
