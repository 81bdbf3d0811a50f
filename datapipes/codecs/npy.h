/// NumPy's .npy files.
#pragma once

#include <string>
#include <string_view>

#include "tensor_engine/core/tensor.h"

namespace hr {

/// An array of numbers or bools, in either byte order and C or Fortran order. Throws a DataError
/// that names `subject` for anything else; an array of objects is never unpickled.
Tensor decode_npy(std::string_view bytes, const std::string& subject);

}  // namespace hr
