/// Pipes, their iterators, and the streams that they hand out.
#include <pybind11/stl.h>

#include <atomic>

#include "datapipes/codecs/json.h"
#include "datapipes/model/ticket.h"
#include "datapipes/pipe.h"
#include "datapipes/storage/file.h"
#include "python/bindings/module.h"
#include "python/bindings/python_object.h"
#include "python/bindings/python_source.h"
#include "value/wire.h"

namespace hr::python {
namespace {

class Samples {
 public:
  Samples(const Pipe& pipe, std::uint64_t epoch, std::uint64_t seed, const std::string& output)
      : stage_(pipe.stage()),
        flavor_(parse_flavor(output)),
        epoch_(epoch_key(seed, epoch)),
        cursor_(open_cursor(*stage_, {.epoch = epoch_})) {}

  py::object next() {
    // A lock could deadlock against the GIL, or against a stage that calls back.
    if (busy_.exchange(true)) {
      throw std::invalid_argument("this pipe's iterator is already running");
    }
    std::optional<Value> sample;
    {
      const auto release = [](std::atomic<bool>* busy) { *busy = false; };
      const std::unique_ptr<std::atomic<bool>, decltype(release)> guard(&busy_);
      const NoGil no_gil;
      sample = next_value(*cursor_, epoch_);
      if (sample) {
        sample = materialized(std::move(*sample));
      }
    }
    if (!sample) {
      throw py::stop_iteration();
    }
    return to_python(*sample, flavor_);
  }

 private:
  StagePtr stage_;
  Flavor flavor_;
  Key epoch_;
  std::unique_ptr<Cursor> cursor_;
  std::atomic<bool> busy_ = false;
};

py::object sample_at(const Pipe& pipe, std::int64_t index, std::uint64_t epoch,
                     const std::string& output) {
  Value sample;
  {
    const NoGil no_gil;
    const MapPipe* map = as_map(*pipe.stage());
    if (map == nullptr || epoch == 0) {
      sample = pipe[index];
    } else {
      const auto position = static_cast<std::uint64_t>(index) + (index < 0 ? map->size() : 0);
      sample = materialized(map->find(index, {epoch_key(0, epoch), position}));
    }
  }
  return to_python(sample, parse_flavor(output));
}

Keys keys_of(const py::list& keys) {
  return Keys(from_python(keys).items());
}

void bind_pipe(py::module_& module) {
  py::class_<Samples>(module, "Samples")
      .def(py::init<const Pipe&, std::uint64_t, std::uint64_t, const std::string&>())
      .def("__iter__", [](py::object self) { return self; })
      .def("__next__", &Samples::next);
  py::class_<Pipe>(module, "Pipe")
      .def("load_files", &Pipe::load_files)
      .def("read_from_tar", &Pipe::read_from_tar)
      .def("read_from_zip", &Pipe::read_from_zip)
      .def("read_from_archive", &Pipe::read_from_archive)
      .def("group_by_key", &Pipe::group_by_key)
      .def("decode", &Pipe::decode)
      .def("shuffle",
           [](const Pipe& self, std::optional<std::int64_t> size) {
             return size ? self.shuffle(*size) : self.shuffle();
           })
      .def("map", [](const Pipe& self, const TransformHandle& function,
                     const py::list& keys) { return self.map(function.transform, keys_of(keys)); })
      .def("filter",
           [](const Pipe& self, const TransformHandle& predicate, const py::list& keys) {
             return self.filter(predicate.transform, keys_of(keys));
           })
      .def("batch", &Pipe::batch)
      .def("collate", &Pipe::collate)
      .def("has_random_access", &Pipe::has_random_access)
      .def("size", &Pipe::size)
      .def("get", &sample_at)
      .def("__repr__", &Pipe::describe);
  module.def("sequence_pipe", [](py::handle sequence) { return Pipe(sequence_stage(sequence)); });
  module.def("iterable_pipe", [](py::handle iterable, std::optional<std::uint64_t> length) {
    return Pipe(iterable_stage(iterable, length));
  });
}

File file_of(const ObjectHandle& handle) {
  return file_in(handle.value(), "").value();
}

/// The rest of a Python file object: a range of its file, if it has one, else its bytes.
std::optional<File> adopt_file(const Value& value) {
  return with_python([&]() -> std::optional<File> {
    const py::object found = helper("_streams", "locate")(to_python(value));
    if (found.is_none()) {
      return std::nullopt;
    }
    if (py::isinstance<py::bytes>(found)) {
      return File::holding(from_python(found).as_bytes(), "");
    }
    File file = File::at(to_path(found[py::int_(0)]));
    file.offset = found[py::int_(1)].cast<std::uint64_t>();
    return file;
  });
}

std::optional<std::string> adopt_path(const Value& value) {
  return with_python([&]() -> std::optional<std::string> {
    const py::object path = to_python(value);
    const bool is_path = py::isinstance<py::str>(path) || py::hasattr(path, "__fspath__");
    return is_path ? std::optional(to_path(path)) : std::nullopt;
  });
}

void bind_streams(py::module_& module) {
  set_host_files({adopt_file, adopt_path});
  register_python_form(kStreamWireName, [](const Value& value, Flavor /*flavor*/) {
    const ObjectHandle handle(value);
    return helper("_streams", "Stream")(handle, to_text(file_of(handle).full_name()));
  });
  py::class_<FileReader>(module, "FileReader")
      .def(py::init([](const ObjectHandle& handle) {
        const NoGil no_gil;
        return FileReader(file_of(handle));
      }))
      .def("size", &FileReader::size)
      .def("read", [](const FileReader& self, std::uint64_t offset, std::size_t length) {
        const py::bytes bytes(nullptr, length);
        {
          auto* data = reinterpret_cast<std::uint8_t*>(PyBytes_AS_STRING(bytes.ptr()));
          const NoGil no_gil;
          length = self.read_at(offset, {data, length});
        }
        return length == py::len(bytes) ? bytes : py::bytes(PyBytes_AS_STRING(bytes.ptr()), length);
      });
  module.def("dump_stream",
             [](const ObjectHandle& handle) { return py::bytes(to_wire(handle.value())); });
  module.def("load_stream", [](std::string_view wire) { return to_python(from_wire(wire)); });
}

}  // namespace

void bind_pipes(py::module_& module) {
  bind_pipe(module);
  bind_streams(module);
  register_python_form(kBigIntegerWireName, [](const Value& value, Flavor /*flavor*/) {
    return py::object(py::int_(to_python(value.as_object()->to_wire())));
  });
}

}  // namespace hr::python
