/// Python functions as autograd's callbacks.
#pragma once

#include <memory>
#include <vector>

#include "python/bindings/gil.h"

namespace hr::python {

/// A list of tensors in which None is an undefined one.
std::vector<Tensor> tensors_in(py::handle sequence);
py::tuple tuple_of_tensors(const std::vector<Tensor>& tensors);

/// For a std::function, which must be copyable.
inline std::shared_ptr<Ref> shared_ref(py::handle object) {
  return std::make_shared<Ref>(object);
}

void bind_derivatives(py::module_& module);

}  // namespace hr::python
