/// Native errors as Python exceptions.
#pragma once

#include <exception>

namespace hr::python {

/// Sets the Python exception for an error of ours, and throws any other again.
void translate(std::exception_ptr thrown);

}  // namespace hr::python
