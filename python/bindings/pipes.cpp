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

}  // namespace

void bind_pipes(py::module_& module) {
  bind_pipe(module);
  register_python_form(kBigIntegerWireName, [](const Value& value, Flavor /*flavor*/) {
    return py::object(py::int_(to_python(value.as_object()->to_wire())));
  });
}

}  // namespace hr::python
