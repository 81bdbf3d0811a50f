/// The names of types in the text of a kernel.
#pragma once

#include <string>
#include <string_view>
#include <typeinfo>

#include "tensor_engine/core/dtype.h"

namespace hr::cuda {

/// As elements/types.h has it: "float", "hr::Float16", "std::complex<double>".
std::string_view type_name(DType dtype);

/// With all its namespaces.
std::string type_name(const std::type_info& type);

}  // namespace hr::cuda
