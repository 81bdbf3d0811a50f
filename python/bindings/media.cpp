/// `decode()`, and the image and audio decoders as functions.
#include <pybind11/stl.h>

#include "datapipes/pipe.h"
#include "python/bindings/convert.h"
#include "python/bindings/module.h"

namespace hr::python {

void bind_media(py::module_& module) {
  module.def("decode", [](const Pipe& pipe) { return pipe.decode(); });
}

}  // namespace hr::python
