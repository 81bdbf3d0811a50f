/// The stages that open archives and group their files.
#include <pybind11/stl.h>

#include "datapipes/pipe.h"
#include "python/bindings/convert.h"
#include "python/bindings/module.h"

namespace hr::python {

void bind_archives(py::module_& module) {
  const auto reader = [&](const char* name, Pipe (Pipe::*read)(const ArchiveOptions&) const) {
    module.def(name,
               [read](const Pipe& pipe, std::string encoding, bool allow_missing_end, bool nested) {
                 return (pipe.*read)({std::move(encoding), allow_missing_end, nested});
               });
  };
  reader("read_from_tar", &Pipe::read_from_tar);
  reader("read_from_zip", &Pipe::read_from_zip);
  reader("read_from_archive", &Pipe::read_from_archive);
  module.def("group_by_key",
             [](const Pipe& pipe, bool last_dot) { return pipe.group_by_key({last_dot}); });
}

}  // namespace hr::python
