/// Python objects inside Values, and Python functions as transforms.
#pragma once

#include "datapipes/model/transform.h"
#include "python/bindings/convert.h"

namespace hr::python {

/// `object` whole and unconverted. It crosses to other processes as a pickle.
Value opaque(py::handle object);

/// Tells native code that the types in `headrace._samples.registered` have changed.
void set_custom_collation(bool any);

/// A plain NumPy array, NumPy number or torch tensor as a plain value, if it has one and no
/// collation is registered that might claim it.
std::optional<Value> lower_array(py::handle object);

/// How Python holds a transform: `_C.Transform`.
struct TransformHandle {
  TransformPtr transform;
};

/// `function` is called with lazy values materialised, and tensors in `flavor`.
TransformPtr python_transform(py::handle function, Flavor flavor = Flavor::headrace);

}  // namespace hr::python
