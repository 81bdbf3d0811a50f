#include "python/bindings/distributed/futures.h"

#include <pybind11/stl.h>

#include <optional>

#include "python/bindings/convert.h"
#include "python/bindings/distributed.h"

namespace hr::python {
namespace {

using distributed::Promise;
using Result = std::shared_ptr<LateObject>;

struct FutureHandle {
  ObjectFuture future;
  /// Only of a future that Python made, and so may complete.
  std::optional<Promise<Result>> promise;

  void complete(const Result& result, const std::exception_ptr& error) const {
    if (!promise) {
      throw Error("only a future that was made by Future() can be given its result");
    }
    if (!without_gil(
            [&] { return error ? promise->set_error(error) : promise->set_value(result); })) {
      throw Error("the future already has its result");
    }
  }
};

std::exception_ptr as_native(py::handle exception) {
  PyErr_Restore(py::type::of(exception).release().ptr(), exception.inc_ref().ptr(),
                PyException_GetTraceback(exception.ptr()));
  return native_error(py::error_already_set());
}

}  // namespace

py::object LateObject::get() {
  if (!object_) {
    // Making it may let another thread in, whose object then stands.
    const py::object made = make_();
    if (!object_) {
      object_ = Ref(made);
    }
  }
  return py::reinterpret_borrow<py::object>(object_.get());
}

py::object wrap_future(ObjectFuture future) {
  return helper("futures", "_wrap")(FutureHandle{std::move(future), {}});
}

ObjectFuture future_in(py::handle object) {
  if (!py::isinstance(object, helper("futures", "Future"))) {
    throw TypeError(std::string("expected a headrace.futures.Future, not ") +
                    Py_TYPE(object.ptr())->tp_name);
  }
  return object.attr("_native").cast<const FutureHandle&>().future;
}

void bind_futures(py::module_& module) {
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const distributed::DistError& error) {
      PyErr_SetObject(helper("_errors", "DistError").ptr(), to_text(error.what()).ptr());
    }
  });
  py::class_<FutureHandle>(module, "Future")
      .def(py::init([] {
        const Promise<Result> promise;
        return FutureHandle{promise.future(), promise};
      }))
      .def("done", [](const FutureHandle& self) { return self.future.done(); })
      .def("value", [](const FutureHandle& self) { return self.future.value()->get(); })
      .def("wait",
           [](const FutureHandle& self, std::optional<double> seconds) {
             if (!self.future.done()) {
               const NoGil released;
               self.future.wait(seconds ? distributed::deadline_in(distributed::Seconds(*seconds))
                                        : distributed::kNever);
             }
             return self.future.value()->get();
           })
      .def("then",
           [](const FutureHandle& self, py::handle step) {
             const auto call = [step = std::make_shared<Ref>(step)](const ObjectFuture&) {
               return with_python([&] { return std::make_shared<LateObject>(step->get()()); });
             };
             return FutureHandle{self.future.then(call), {}};
           })
      .def("set_result",
           [](const FutureHandle& self, py::handle result) {
             self.complete(std::make_shared<LateObject>(result), nullptr);
           })
      .def("set_exception", [](const FutureHandle& self, py::handle exception) {
        self.complete(nullptr, as_native(exception));
      });
  module.def("when_all", [](const py::list& futures) {
    std::vector<ObjectFuture> all;
    for (const py::handle future : futures) {
      all.push_back(future_in(future));
    }
    return wrap_future(distributed::when_all(std::move(all)),
                       [](distributed::Done) -> py::object { return py::none(); });
  });
}

}  // namespace hr::python
