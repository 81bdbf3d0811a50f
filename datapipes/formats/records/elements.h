/// Numbers that lie in a file's bytes, at any alignment, as values.
#pragma once

#include "value/value.h"

namespace hr {

/// A bool, an int or a float. `dtype` is not complex.
Value element_at(const void* address, DType dtype);

/// A tensor that holds a copy of the elements at `address`.
Tensor copied_tensor(const void* address, const Dims& shape, DType dtype);

}  // namespace hr
