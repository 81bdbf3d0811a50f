/// Precompiled for the bindings. Every file must still include what it uses.
#include <pybind11/pybind11.h>

#include "base/pch/common.h"
