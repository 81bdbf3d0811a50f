#include "python/bindings/python_dataset.h"

#include <pybind11/stl.h>

#include "base/stage_clock.h"
#include "collate/gather.h"
#include "datapipes/pipe.h"
#include "datapipes/stages/subset.h"
#include "python/bindings/module.h"
#include "python/bindings/stacker.h"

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
  std::string identity() const override { return name_ + " of " + std::to_string(size_); }
  bool foreign() const override { return columns_.empty(); }
  std::uint64_t size() const override { return size_; }
  Value get(std::uint64_t index, const Place& place) const override { return find(index, place); }

  Value find(const Value& key, const Place& /*place*/) const override {
    return with_python([&] { return take_in(item_at(key), intake_); });
  }

  Fetched find_all(const List& keys, Allocator* stacks,
                   const std::function<void(std::int64_t)>& at) const override {
    const bool stacking = stacks != nullptr && intake_ == Intake::stacked && !keys.empty();
    return with_python([&]() -> Fetched {
      if (get_many_) {
        return all_at_once(keys, stacking ? stacks : nullptr);
      }
      return stacking ? one_by_one(keys, *stacks, at) : Fetched();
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
  py::object item_at(const Value& key) const {
    PyObject* sample = PyObject_GetItem(dataset_.get().ptr(), to_python(key).ptr());
    if (sample == nullptr) {
      throw py::error_already_set();
    }
    return py::reinterpret_steal<py::object>(sample);
  }

  Fetched all_at_once(const List& keys, Allocator* stacks) const {
    const py::object samples = get_many_.get()(to_python(keys));
    if (!PyList_CheckExact(samples.ptr()) || py::len(samples) != keys.size()) {
      return {.whole = opaque(samples)};
    }
    const Timed timed(Activity::collate);
    if (stacks != nullptr) {
      Stacker stacker(keys.size(), *stacks);
      if (std::all_of(samples.begin(), samples.end(), [&](auto one) { return stacker.add(one); })) {
        return {.batch = stacker.finish()};
      }
    }
    Fetched fetched;
    for (const py::handle sample : samples) {
      fetched.samples.push_back(take_in(sample, intake_));
    }
    return fetched;
  }

  /// Stops at the first sample that raises or is unlike the others. None is fetched twice.
  Fetched one_by_one(const List& keys, Allocator& stacks,
                     const std::function<void(std::int64_t)>& at) const {
    Stacker stacker(keys.size(), stacks);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      at(static_cast<std::int64_t>(i));
      py::object sample;
      try {
        sample = item_at(keys[i]);
      } catch (const py::error_already_set& error) {
        const std::exception_ptr foreign = native_error(error);
        return {.samples = stacker.samples(), .error = foreign};
      }
      const Timed timed(Activity::collate);
      if (!stacker.add(sample)) {
        Fetched fetched{.samples = stacker.samples()};
        fetched.samples.push_back(take_in(sample, intake_));
        return fetched;
      }
    }
    return {.batch = stacker.finish()};
  }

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
