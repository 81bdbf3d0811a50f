/// The limits on input.
#include <pybind11/stl.h>

#include "base/limit_names.h"
#include "python/bindings/module.h"

namespace hr::python {

void bind_limits(py::module_& module) {
  module.def("limits", [] {
    py::dict all;
    for (const auto& [name, member] : kLimitNames) {
      all[name] = limits().*member;
    }
    return all;
  });
  module.def("set_limits", [](const std::map<std::string, std::int64_t>& given) {
    Limits chosen = limits();
    for (const auto& [name, value] : given) {
      limit_named(chosen, name) = static_cast<std::uint64_t>(value);
      if (value < 0) {
        throw std::invalid_argument(name + " must be at least 1, not " + std::to_string(value));
      }
    }
    set_limits(chosen);
  });
}

}  // namespace hr::python
