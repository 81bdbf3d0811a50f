/// Pipes, their iterators, and the streams that they hand out.
#include <pybind11/stl.h>

#include <atomic>

#include "datapipes/codecs/json.h"
#include "datapipes/model/ticket.h"
#include "datapipes/pipe.h"
#include "datapipes/sharding/shard.h"
#include "datapipes/stages/cache.h"
#include "datapipes/stages/decoded.h"
#include "datapipes/stages/files.h"
#include "python/bindings/module.h"
#include "python/bindings/python_object.h"
#include "python/bindings/python_source.h"

namespace hr::python {
namespace {

class Samples {
 public:
  Samples(const Pipe& pipe, std::uint64_t epoch, std::uint64_t seed, const std::string& output)
      : stage_(pipe.stage()), flavor_(parse_flavor(output)), epoch_(epoch_key(seed, epoch)) {
    const NoGil no_gil;
    check_even(*stage_);
    cursor_ = open_cursor(*stage_, {.epoch = epoch_});
  }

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

/// A lazy field of a sample that a Python function has been given.
struct Unread {
  Value value;
};

/// A Python function that only looks at samples, and so pays only for the fields that it takes.
class Inspector final : public Transform {
 public:
  explicit Inspector(py::handle function)
      : function_(function),
        name_(helper("_samples", "function_name")(function).cast<std::string>()) {}

  Value apply(Value sample, const Draws& /*draws*/) const override {
    read_unless_fields(sample);
    return with_python([&] {
      const auto index = py::reinterpret_steal<py::object>(PyNumber_Index(call(sample).ptr()));
      return index ? from_python(index) : throw py::error_already_set();
    });
  }

  bool judge(Value& sample, const Draws& /*draws*/) const override {
    read_unless_fields(sample);
    return with_python([&] { return static_cast<bool>(py::bool_(call(sample))); });
  }

  void in_a_row(const std::function<void()>& calls) const override { with_python(calls); }
  std::string describe() const override { return name_; }
  bool foreign() const override { return true; }

 private:
  static void read_unless_fields(Value& sample) {
    if (sample.kind() != Value::Kind::dict && sample.kind() != Value::Kind::tuple) {
      sample = materialized(sample);
    }
  }

  py::object call(Value& sample) const {
    if (!has_lazy_parts(sample)) {
      return function_.get()(to_python(sample));
    }
    std::vector<std::pair<Value*, py::object>> lazy;
    const auto shown = [&](Value& field) {
      return has_lazy_parts(field) ? lazy.emplace_back(&field, py::cast(Unread{field})).second
                                   : to_python(field);
    };
    py::list fields;
    const bool is_dict = sample.kind() == Value::Kind::dict;
    for (std::size_t i = 0; i < (is_dict ? sample.fields().size() : sample.items().size()); ++i) {
      fields.append(is_dict ? py::object(py::make_tuple(to_text(sample.fields()[i].first),
                                                        shown(sample.fields()[i].second)))
                            : shown(sample[i]));
    }
    py::object result = function_.get()((is_dict ? dict_ : tuple_).get()(fields));
    for (const auto& [field, unread] : lazy) {
      *field = unread.cast<const Unread&>().value;
    }
    return result;
  }

  Ref function_;
  std::string name_;
  Ref dict_{helper("datapipes._lazy", "LazyDict")};
  Ref tuple_{helper("datapipes._lazy", "LazyTuple")};
};

py::object read_field(Unread& field) {
  Value value = field.value;
  {
    const NoGil no_gil;
    value = materialized(std::move(value));
  }
  field.value = value;
  return to_python(value);
}

/// Names may hold bytes that are not UTF-8.
std::vector<std::string> names_of(const py::list& names) {
  std::vector<std::string> bytes;
  for (const py::handle name : names) {
    bytes.push_back(from_python(name).as_string());
  }
  return bytes;
}

Keys keys_of(const py::list& keys) {
  return Keys(from_python(keys).items());
}

void bind_store(py::module_& module) {
  using Address = std::tuple<int, int, std::uint64_t>;
  py::class_<SampleStore, std::shared_ptr<SampleStore>>(module, "SampleStore")
      .def(py::init<std::int64_t>())
      .def(py::pickle(
          [](const SampleStore& self) {
            const auto [process, descriptor, token] = self.address();
            return py::make_tuple(self.max_bytes(), Address(process, descriptor, token));
          },
          [](const py::tuple& state) {
            const auto [process, descriptor, token] = state[1].cast<Address>();
            return std::make_shared<SampleStore>(state[0].cast<std::int64_t>(),
                                                 SampleStore::Address{process, descriptor, token});
          }));
}

void bind_fields(py::class_<Pipe>& pipe) {
  pipe.def("select", [](const Pipe& self, const py::list& f) { return self.select(names_of(f)); })
      .def("to_tuple",
           [](const Pipe& self, const py::list& f) { return self.to_tuple(names_of(f)); })
      .def("as_stream",
           [](const Pipe& self, const py::list& f) { return self.as_stream(names_of(f)); })
      .def("rename", [](const Pipe& self, const py::list& names, const py::list& fields) {
        std::vector<std::pair<std::string, std::string>> pairs;
        const std::vector<std::string> sources = names_of(fields);
        for (const std::string& name : names_of(names)) {
          pairs.emplace_back(name, sources.at(pairs.size()));
        }
        return self.rename(pairs);
      });
}

void bind_regrouping(py::class_<Pipe>& pipe) {
  using Pads = std::vector<std::pair<std::string, double>>;
  pipe.def("map_batches",
           [](const Pipe& self, const TransformHandle& function, const py::list& keys,
              std::int64_t size) { return self.map(function.transform, keys_of(keys), size); })
      .def("flat_map",
           [](const Pipe& self, const TransformHandle& function, const py::list& keys) {
             return self.flat_map(function.transform, keys_of(keys));
           })
      .def("filter",
           [](const Pipe& self, const py::object& predicate, const py::list& keys) {
             return self.filter(std::make_shared<Inspector>(predicate), keys_of(keys));
           })
      .def("unbatch",
           [](const Pipe& self, std::optional<bool> collated) { return self.unbatch({collated}); })
      .def(
          "bucket",
          [](const Pipe& self, std::int64_t max_tokens, const py::object& key,
             const py::object& len_fn, std::int64_t buffer_size, std::optional<std::int64_t> most) {
            const auto measure = len_fn.is_none() ? nullptr : std::make_shared<Inspector>(len_fn);
            return self.bucket(max_tokens, {from_python(key), measure, buffer_size, most});
          })
      .def("pack",
           [](const Pipe& self, std::int64_t length, const py::list& keys, int overlong, bool dense,
              std::optional<std::int64_t> eos, std::optional<DType> dtype, double pad_value,
              const Pads& pads, std::int64_t buffer_rows) {
             return self.pack(length, {names_of(keys), static_cast<Overlong>(overlong), dense, eos,
                                       dtype, pad_value, pads, buffer_rows});
           })
      .def("segment", [](const Pipe& self, std::int64_t eos, const py::object& key,
                         std::optional<DType> dtype) {
        return self.segment(eos, {from_python(key).as_string(), dtype});
      });
}

void bind_orders(py::class_<Pipe>& pipe) {
  pipe.def("concat", &Pipe::concat)
      .def("zip", &Pipe::zip)
      .def("interleave", &Pipe::interleave)
      .def("mix",
           [](const Pipe& self, const std::vector<Pipe>& others, const std::vector<double>& weights,
              int on_end, std::uint64_t seed) {
             return self.mix(others, {weights, static_cast<OnEnd>(on_end), seed});
           })
      .def("take", &Pipe::take)
      .def("skip", &Pipe::skip)
      .def("repeat", &Pipe::repeat)
      .def("enumerate", &Pipe::enumerate)
      .def("cache", [](const Pipe& self, const std::shared_ptr<SampleStore>& store) {
        return Pipe(cache_stage(self.stage(), store));
      });
}

py::tuple expanded(const std::vector<std::string>& patterns) {
  std::vector<std::string> paths;
  {
    const NoGil no_gil;
    paths = expand_paths(patterns);
  }
  py::list found;
  for (const std::string& path : paths) {
    found.append(py::bytes(path));
  }
  return py::make_tuple(found, describe_strings(patterns));
}

void bind_pipe(py::module_& module) {
  py::class_<Samples>(module, "Samples")
      .def(py::init<const Pipe&, std::uint64_t, std::uint64_t, const std::string&>())
      .def("__iter__", [](py::object self) { return self; })
      .def("__next__", &Samples::next);
  py::class_<Unread>(module, "Unread").def("read", &read_field);
  py::class_<Pipe> pipe(module, "Pipe");
  bind_fields(pipe);
  bind_regrouping(pipe);
  bind_orders(pipe);
  pipe.def("load_files", &Pipe::load_files)
      .def("shuffle",
           [](const Pipe& self, std::optional<std::int64_t> size) {
             return size ? self.shuffle(*size) : self.shuffle();
           })
      .def("map", [](const Pipe& self, const TransformHandle& function,
                     const py::list& keys) { return self.map(function.transform, keys_of(keys)); })
      .def("batch", &Pipe::batch)
      .def("collate", &Pipe::collate)
      .def("has_random_access", &Pipe::has_random_access)
      .def("size", &Pipe::size)
      .def("get", &sample_at)
      .def("__repr__", &Pipe::describe);
  module.def("expand_paths", &expanded);
  module.def("sequence_pipe", [](py::handle sequence) { return Pipe(sequence_stage(sequence)); });
  module.def("iterable_pipe", [](py::handle iterable, std::optional<std::uint64_t> length) {
    return Pipe(iterable_stage(iterable, length));
  });
}

}  // namespace

void bind_pipes(py::module_& module) {
  bind_store(module);
  bind_pipe(module);
  register_python_form(kBigIntegerWireName, [](const Value& value, Flavor /*flavor*/) {
    return py::object(py::int_(to_python(value.as_object()->to_wire())));
  });
}

}  // namespace hr::python
