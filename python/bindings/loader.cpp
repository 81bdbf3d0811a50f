/// The loader's plan, driver and epochs.
#include <pybind11/stl.h>

#include "base/text.h"
#include "datapipes/pipe.h"
#include "loader/driver.h"
#include "python/bindings/guest.h"
#include "python/bindings/module.h"

namespace hr::python {
namespace {

/// Dropping the last owner stops workers, which takes time and may need the GIL elsewhere.
template <class T>
class Owner {
 public:
  explicit Owner(std::shared_ptr<T> owned) : owned_(std::move(owned)) {}
  Owner(Owner&&) = default;
  ~Owner() {
    if (owned_ != nullptr) {
      const py::error_scope pending;
      const NoGil released;
      owned_.reset();
    }
  }

  T* operator->() const { return owned_.get(); }

 private:
  std::shared_ptr<T> owned_;
};

struct EpochHandle {
  Owner<Epoch> epoch;
  Flavor flavor;
  Origin origin;
};

template <class Choice, std::size_t kCount>
Choice choose(py::handle given, const char* what, const std::array<const char*, kCount>& names) {
  std::string all;
  for (std::size_t i = 0; i < kCount; ++i) {
    if (py::isinstance<py::str>(given) && given.cast<std::string>() == names[i]) {
      return static_cast<Choice>(i);
    }
    all += (i == 0 ? "" : i + 1 == kCount ? " or " : ", ") + quote(names[i]);
  }
  throw std::invalid_argument(std::string(what) + " must be " + all + ", not " +
                              py::repr(given).cast<std::string>());
}

OnError action_of(py::handle name, const char* what) {
  return choose<OnError>(name, what, std::array{"raise", "skip", "replace"});
}

/// The exception that Python would see.
py::object exception_of(const std::exception_ptr& error) {
  try {
    return py::cpp_function([error] { std::rethrow_exception(error); })();
  } catch (const py::error_already_set& raised) {
    return raised.value();
  }
}

LoaderOptions options_of(const py::dict& given) {
  LoaderOptions options{
      .batch_size = given["batch_size"].cast<std::optional<std::int64_t>>(),
      .num_workers = given["num_workers"].cast<int>(),
      .drop_last = given["drop_last"].cast<bool>(),
      .timeout = given["timeout"].cast<double>(),
      .prefetch_factor = given["prefetch_factor"].cast<int>(),
      .persistent_workers = given["persistent_workers"].cast<bool>(),
      .in_order = given["in_order"].cast<bool>(),
      .worker_type = choose<WorkerType>(given["worker_type"], "worker_type",
                                        std::array{"auto", "process", "thread"}),
      .join_timeout = given["join_timeout"].cast<double>(),
      .max_worker_restarts = given["max_worker_restarts"].cast<int>(),
      .max_error_share = given["max_error_share"].cast<double>(),
      .stall_warning = given["stall_warning"].cast<double>(),
  };
  if (const py::object policy = given["on_error"]; PyCallable_Check(policy.ptr()) == 0) {
    options.on_error = action_of(policy, "on_error");
  } else {
    options.on_each_error = [decide = std::make_shared<Ref>(policy)](const auto& error) {
      return with_python(
          [&] { return action_of(decide->get()(exception_of(error)), "on_error's result"); });
    };
  }
  options.warn = [](const std::string& text) {
    with_python([&] { helper("_errors", "warn")(to_text(text)); });
  };
  return options;
}

Plan plan_of(py::handle job, const std::optional<Pipe>& pipe, const Collate& collate,
             py::handle starter) {
  LoaderOptions options = options_of(job.attr("options"));
  options.collate = collate;
  Host host{.guest = guests_of(job),
            .foreign = job.attr("runs_python").cast<bool>(),
            .samples = job.attr("samples").cast<bool>(),
            .samples_everything = job.attr("samples_everything").cast<bool>(),
            .launcher = python_launcher(starter)};
  if (const py::object finish = job.attr("finish"); !finish.is_none()) {
    const Flavor flavor = parse_flavor(job.attr("output").cast<std::string>());
    host.finish = [finish = std::make_shared<Ref>(finish), flavor](const Value& samples) {
      return with_python([&] { return opaque(finish->get()(to_python(samples, flavor))); });
    };
  }
  return make_plan(pipe ? pipe->stage() : nullptr, std::move(options), std::move(host));
}

/// Without an epoch, the seed itself is the key that workers are given.
EpochHandle start(const Owner<Driver>& driver, const Plan& plan, std::uint64_t seed,
                  std::optional<std::uint64_t> epoch, const std::optional<HostKeys>& keys,
                  const std::string& output) {
  const Flavor flavor = parse_flavor(output);
  std::shared_ptr<Epoch> started;
  {
    const NoGil released;
    started =
        driver->start(plan, epoch ? epoch_key(seed, *epoch) : Key(seed), keys.value_or(HostKeys()));
  }
  return {Owner(std::move(started)), flavor, {}};
}

py::object next_batch(const EpochHandle& handle) {
  if (handle.origin.forked_since() && !handle.origin.is_here()) {
    throw std::runtime_error("an iterator cannot be used in a forked child; call iter() there");
  }
  std::optional<Value> batch;
  {
    const NoGil released;
    batch = handle.epoch->next();
  }
  if (!batch) {
    throw py::stop_iteration();
  }
  return to_python(*batch, handle.flavor);
}

py::dict stats_of(const Owner<Driver>& driver) {
  using namespace py::literals;
  const LoaderStats stats = driver->stats();
  py::list errors;
  for (const BadSample& bad : stats.errors) {
    errors.append(py::dict("sample"_a = to_text(bad.sample), "error"_a = to_text(bad.error)));
  }
  return py::dict("batches"_a = stats.batches, "samples"_a = stats.samples,
                  "skipped"_a = stats.skipped, "replaced"_a = stats.replaced,
                  "worker_restarts"_a = stats.worker_restarts, "errors"_a = errors);
}

}  // namespace

void bind_loader(py::module_& module) {
  using Released = py::call_guard<NoGil>;
  module.def("check_options", [](const py::dict& given, const std::string& output) {
    parse_flavor(output);
    check_options(options_of(given));
  });
  py::class_<Plan>(module, "Plan").def(py::init(&plan_of)).def("explain", [](const Plan& self) {
    return to_text(self.explain());
  });
  py::class_<EpochHandle>(module, "Epoch").def("next", &next_batch);
  py::class_<Owner<Driver>>(module, "Driver")
      .def(py::init([] { return Owner(share_in_this_process(std::make_unique<Driver>())); }))
      .def("start", &start)
      .def("stats", &stats_of)
      .def(
          "has_workers", [](const Owner<Driver>& self) { return self->has_workers(); }, Released())
      .def(
          "worker_pids", [](const Owner<Driver>& self) { return self->worker_pids(); }, Released())
      .def("close", [](const Owner<Driver>& self) { self->close(); }, Released());
}

}  // namespace hr::python
