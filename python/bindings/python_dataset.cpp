#include "python/bindings/python_dataset.h"

#include <pybind11/stl.h>

#include "collate/gather.h"
#include "datapipes/pipe.h"
#include "datapipes/stages/subset.h"
#include "python/bindings/module.h"

namespace hr::python {
namespace {

Value take_in(py::handle sample, Intake intake) {
  return intake == Intake::stacked ? from_python_for_stacking(sample)
         : intake == Intake::mixed ? from_python(sample)
                                   : opaque(sample);
}

class PythonDataset final : public MapPipe {
 public:
  /// If there are `columns`, the dataset's samples are tuples of their rows.
  PythonDataset(py::handle dataset, std::string name, std::uint64_t size, Intake intake,
                std::vector<Tensor> columns)
      : dataset_(dataset),
        name_(std::move(name)),
        size_(size),
        intake_(intake),
        columns_(std::move(columns)) {
    if (const py::object many = py::getattr(dataset, "__getitems__", py::none()); py::bool_(many)) {
      get_many_ = Ref(many);
    }
  }

  std::string describe() const override { return name_; }
  bool foreign() const override { return columns_.empty(); }
  std::uint64_t size() const override { return size_; }
  Value get(std::uint64_t index, const Place& place) const override { return find(index, place); }

  Value find(const Value& key, const Place& /*place*/) const override {
    return with_python([&] {
      PyObject* sample = PyObject_GetItem(dataset_.get().ptr(), to_python(key).ptr());
      if (sample == nullptr) {
        throw py::error_already_set();
      }
      return take_in(py::reinterpret_steal<py::object>(sample), intake_);
    });
  }

  std::optional<Value> find_all(const List& keys) const override {
    if (!get_many_) {
      return std::nullopt;
    }
    return with_python([&]() -> Value {
      const py::object samples = get_many_.get()(to_python(keys));
      if (!PyList_CheckExact(samples.ptr())) {
        return opaque(samples);
      }
      List taken;
      for (const py::handle sample : samples) {
        taken.push_back(take_in(sample, intake_));
      }
      return taken;
    });
  }

  std::optional<Value> gather(std::span<const std::int64_t> indices,
                              Allocator& allocator) const override {
    // Any other index is Python's to interpret or refuse.
    const auto plain = [this](std::int64_t i) { return i >= 0 && i < columns_[0].size(0); };
    if (columns_.empty() || !std::ranges::all_of(indices, plain)) {
      return std::nullopt;
    }
    List batch;
    for (const Tensor& column : columns_) {
      batch.emplace_back(gather_rows(column, indices, allocator));
    }
    return batch;
  }

 private:
  Ref dataset_;
  Ref get_many_;
  std::string name_;
  std::uint64_t size_;
  Intake intake_;
  std::vector<Tensor> columns_;
};

class PythonReplica final : public Replica {
 public:
  PythonReplica(py::handle iterator, Intake intake)
      : iterator_(iterator), intake_(intake), is_generator_(PyGen_Check(iterator.ptr())) {}

  std::optional<Value> next() override {
    return with_python([&]() -> std::optional<Value> {
      const py::object sample = next_of(iterator_.get());
      return sample ? std::optional(take_in(sample, intake_)) : std::nullopt;
    });
  }

  bool survives_errors() const override { return !is_generator_; }

 private:
  Ref iterator_;
  Intake intake_;
  bool is_generator_;
};

}  // namespace

std::unique_ptr<Replica> python_replica(py::handle iterator, Intake intake) {
  return std::make_unique<PythonReplica>(iterator, intake);
}

void bind_python_dataset(py::module_& module) {
  py::enum_<Intake>(module, "Intake")
      .value("untouched", Intake::untouched)
      .value("stacked", Intake::stacked)
      .value("mixed", Intake::mixed);
  module.def("python_dataset", [](py::handle dataset, std::string name, std::uint64_t size,
                                  Intake intake, std::vector<Tensor> columns) {
    return Pipe(std::make_shared<PythonDataset>(dataset, std::move(name), size, intake,
                                                std::move(columns)));
  });
  module.def("subset_pipe", [](const Pipe& input, std::vector<std::int64_t> indices) {
    return Pipe(subset_stage(input.stage(), std::move(indices)));
  });
  module.def("concat_pipe", [](const std::vector<Pipe>& inputs) {
    std::vector<StagePtr> stages(inputs.size());
    std::ranges::transform(inputs, stages.begin(), &Pipe::stage);
    return Pipe(concat_stage(std::move(stages)));
  });
}

}  // namespace hr::python
