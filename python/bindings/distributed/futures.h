/// Native futures as headrace.futures.Future, and back.
#pragma once

#include <functional>
#include <memory>

#include "python/bindings/gil.h"
#include "tensor_engine/distributed/future.h"

namespace hr::python {

/// A result that becomes a Python object when it is first asked for, so that the thread which
/// completes a future need not take the GIL.
class LateObject {
 public:
  explicit LateObject(std::function<py::object()> make) : make_(std::move(make)) {}
  explicit LateObject(py::handle object) : object_(object) {}

  /// Needs the GIL.
  py::object get();

 private:
  std::function<py::object()> make_;
  Ref object_;
};

using ObjectFuture = distributed::Future<std::shared_ptr<LateObject>>;

/// A headrace.futures.Future. These three need the GIL.
py::object wrap_future(ObjectFuture future);

/// The same, whose value is `convert(future.value())`, called once and under the GIL.
template <class T, class Convert>
py::object wrap_future(const distributed::Future<T>& future, Convert convert) {
  return wrap_future(
      future.then([convert = std::move(convert)](const distributed::Future<T>& done) {
        done.value();
        return std::make_shared<LateObject>(
            [done, convert]() -> py::object { return convert(done.value()); });
      }));
}

/// Throws TypeError unless `object` is a headrace.futures.Future.
ObjectFuture future_in(py::handle object);

}  // namespace hr::python
