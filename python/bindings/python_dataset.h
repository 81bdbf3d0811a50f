/// Python's datasets, as the loader needs them.
#pragma once

#include <memory>

#include "loader/plan/guest.h"
#include "python/bindings/python_object.h"

namespace hr::python {

/// How a dataset's samples are handed to native code.
enum class Intake : std::uint8_t {
  untouched,  // for Python code only
  stacked,    // all will be collated
  mixed,      // some fields may be kept as they are
};

/// A replica over `iterator`.
std::unique_ptr<Replica> python_replica(py::handle iterator, Intake intake);

}  // namespace hr::python
