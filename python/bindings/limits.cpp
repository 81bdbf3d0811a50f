/// The limits on input.
#include <pybind11/stl.h>

#include "base/limits.h"
#include "python/bindings/convert.h"
#include "python/bindings/module.h"

namespace hr::python {

void bind_limits(py::module_& module) {
  module.def("limits", [] {
    const Limits& now = limits();
    return py::make_tuple(now.member_bytes, now.expansion, now.image_pixels, now.line_bytes,
                          now.nesting, now.archive_nesting);
  });
  module.def("set_limits", [](const std::array<std::uint64_t, 6>& given) {
    set_limits({given[0], given[1], given[2], given[3], given[4], given[5]});
  });
}

}  // namespace hr::python
