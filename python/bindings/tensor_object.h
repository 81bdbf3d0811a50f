/// hr::Tensor as the Python type headrace.Tensor, and back. Everything here needs the GIL.
///
/// The type is not one of pybind11's, so every file that uses pybind11 must see this caster:
/// gil.h includes it.
#pragma once

#include <pybind11/pybind11.h>

#include "tensor_engine/core/tensor.h"

namespace hr::python {

pybind11::handle tensor_type();

/// The tensor of a headrace.Tensor or of a subclass; null for any other object.
const Tensor* tensor_in(pybind11::handle object);

/// The one Python object of `tensor`, made if there is none. None for an undefined tensor.
pybind11::object wrap(Tensor tensor);

}  // namespace hr::python

template <>
struct pybind11::detail::type_caster<hr::Tensor> {
  PYBIND11_TYPE_CASTER(hr::Tensor, const_name("headrace.Tensor"));

  bool load(handle source, bool /*convert*/) {
    const hr::Tensor* found = hr::python::tensor_in(source);
    if (found != nullptr) {
      value = *found;
    }
    return found != nullptr;
  }

  static handle cast(hr::Tensor tensor, return_value_policy /*policy*/, handle /*parent*/) {
    return hr::python::wrap(std::move(tensor)).release();
  }
};
