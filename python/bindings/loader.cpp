/// The loader's plan, driver and epochs.
#include <pybind11/stl.h>

#include "base/cpu_count.h"
#include "base/text.h"
#include "datapipes/pipe.h"
#include "datapipes/sharding/shard.h"
#include "loader/epoch/driver.h"
#include "loader/resume/state.h"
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

std::function<OnError(const std::exception_ptr&)> policy_of(const py::object& policy) {
  if (PyCallable_Check(policy.ptr()) != 0) {
    return [decide = std::make_shared<Ref>(policy)](const std::exception_ptr& error) {
      return with_python(
          [&] { return action_of(decide->get()(exception_of(error)), "on_error's result"); });
    };
  }
  const OnError action = action_of(policy, "on_error");
  if (action == OnError::raise) {
    return nullptr;
  }
  return [action](const std::exception_ptr& /*error*/) { return action; };
}

LoaderOptions options_of(const py::dict& given) {
  const auto gpu = given["gpu"].cast<std::optional<int>>();
  LoaderOptions options{
      .batch_size = given["batch_size"].cast<std::optional<std::int64_t>>(),
      // No number means `kAutoWorkers` in Python.
      .num_workers = std::max(given["num_workers"].cast<int>(), -1),
      .pin_memory = given["pin_memory"].cast<bool>(),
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
      .device = gpu ? Device::cuda(*gpu) : Device::cpu(),
      .stall_warning = given["stall_warning"].cast<double>(),
  };
  options.on_each_error = policy_of(given["on_error"]);
  options.warn = [](const std::string& text) {
    with_python([&] { helper("_errors", "warn")(to_text(text)); });
  };
  return options;
}

Agreement agreement_of(const py::dict& given) {
  return {given["dataset"].cast<std::string>(),
          given["sampler"].cast<std::string>(),
          {given["rank"].cast<std::uint64_t>(), given["world_size"].cast<std::uint64_t>()},
          given["ranks_are_alike"].cast<bool>(),
          given["draws_seeds"].cast<bool>()};
}

/// `starter` is None for a fork, or a PoolFactory, or what starts the workers' template.
Plan plan_of(py::handle job, const std::optional<Pipe>& pipe, const Collate& collate,
             py::handle starter) {
  const py::dict given = job.attr("options");
  LoaderOptions options = options_of(given);
  options.collate = collate;
  Host host{.guest = guests_of(job),
            .foreign = job.attr("runs_python").cast<bool>(),
            .samples = job.attr("samples").cast<bool>(),
            .samples_everything = job.attr("samples_everything").cast<bool>(),
            .keeps_state = job.attr("keeps_state").cast<bool>(),
            .agreement = agreement_of(job.attr("agreement")),
            .tuned = given["tuned"].cast<bool>(),
            .cgroup = given["cgroup"].cast<std::string>(),
            .timed = given["timed"].cast<bool>()};
  if (py::isinstance<PoolHandle>(starter)) {
    host.make_pool = starter.cast<const PoolHandle&>().make;
  } else {
    host.launcher = python_launcher(starter);
  }
  if (const py::object finish = job.attr("finish"); !finish.is_none()) {
    const Flavor flavor = parse_flavor(job.attr("output").cast<std::string>());
    host.finish = [finish = std::make_shared<Ref>(finish), flavor](const Value& samples) {
      return with_python([&] { return opaque(finish->get()(to_python(samples, flavor))); });
    };
  }
  return make_plan(pipe ? pipe->stage() : nullptr, std::move(options), std::move(host));
}

std::optional<Position> position_in(py::handle position) {
  return position.is_none() ? std::nullopt : std::optional(Position::unpack(from_python(position)));
}

/// Without an epoch, the seed itself is the key that workers are given.
EpochHandle start(const Owner<Driver>& driver, const Plan& plan, std::uint64_t seed,
                  std::optional<std::uint64_t> epoch, const std::optional<HostKeys>& keys,
                  const std::string& output, py::handle position) {
  const Flavor flavor = parse_flavor(output);
  Position from = position_in(position).value_or(Position());
  std::shared_ptr<Epoch> started;
  {
    const NoGil released;
    started = driver->start(plan, epoch ? epoch_key(seed, *epoch) : Key(seed), std::move(from),
                            keys.value_or(HostKeys()));
  }
  return {Owner(std::move(started)), flavor, {}};
}

/// Unless `then` is None, it is given the batch, as part of the wait for that.
py::object next_batch(const EpochHandle& handle, py::handle then, std::optional<void*> stream) {
  if (handle.origin.forked_since() && !handle.origin.is_here()) {
    throw std::runtime_error("an iterator cannot be used in a forked child; call iter() there");
  }
  EpochTimer::Call call(handle.epoch->timer());
  std::optional<Value> batch;
  {
    const NoGil released;
    batch = handle.epoch->next(stream);
  }
  if (!batch) {
    call.is_last();
    throw py::stop_iteration();
  }
  call.converts();
  const py::object converted = to_python(*batch, handle.flavor);
  return then.is_none() ? converted : then(converted);
}

py::dict stats_of(const Owner<Driver>& driver) {
  using namespace py::literals;
  const LoaderStats stats = driver->stats();
  py::list errors;
  for (const BadSample& bad : stats.errors) {
    errors.append(py::dict("sample"_a = to_text(bad.sample), "error"_a = to_text(bad.error)));
  }
  const py::dict stages;
  for (const StageTime& stage : stats.stages) {
    stages[to_text(stage.name)] = stage.seconds;
  }
  return py::dict("batches"_a = stats.batches, "samples"_a = stats.samples,
                  "skipped"_a = stats.skipped, "replaced"_a = stats.replaced,
                  "repeated"_a = stats.repeated, "dropped"_a = stats.dropped,
                  "worker_restarts"_a = stats.worker_restarts, "errors"_a = errors,
                  "loop_seconds"_a = stats.loop_seconds, "wait_share"_a = stats.wait_share,
                  "stages"_a = stages, "bottleneck"_a = to_text(stats.bottleneck),
                  "num_workers"_a = stats.num_workers, "prefetch_factor"_a = stats.prefetch_factor);
}

py::tuple read_python_state(const Plan& plan, py::handle state, bool any_rank) {
  const Value given = from_python(state);
  const SavedState saved = without_gil([&] { return read_state(plan, given, any_rank); });
  return py::make_tuple(saved.seed, saved.epoch,
                        to_python(saved.position ? saved.position->pack() : Value()),
                        to_python(saved.host), saved.own);
}

void bind_state(py::module_& module) {
  using Phase = Bookmark::Phase;
  const auto phase = [](const Bookmark& self) { return without_gil([&] { return self.phase(); }); };
  py::class_<Bookmark, std::shared_ptr<Bookmark>>(module, "Bookmark")
      .def("position",
           [](const Bookmark& self) {
             return to_python(without_gil([&] { return self.position().pack(); }));
           })
      .def("is_untouched", [=](const Bookmark& self) { return phase(self) == Phase::untouched; })
      .def("is_finished", [=](const Bookmark& self) { return phase(self) == Phase::finished; });
  module.def("terms_of", [](const Plan& plan) {
    return to_python(without_gil([&] { return terms_of(plan); }));
  });
  module.def("write_state", [](py::handle terms, std::uint64_t seed, std::uint64_t epoch,
                               py::handle position, py::handle host) {
    return to_python(
        write_state(from_python(terms), {seed, epoch, position_in(position), from_python(host)}));
  });
  module.def("read_state", &read_python_state);
  module.def("is_sharded", [](const Pipe& pipe) { return is_sharded(*pipe.stage()); });
  module.def("rank_of", [](const Pipe& pipe) { return pipe.stage()->share().rank; });
  module.def("unsharded_warning", [](const Pipe& pipe, std::uint64_t ranks) {
    return unsharded_warning(*pipe.stage(), ranks);
  });
}

}  // namespace

void bind_loader(py::module_& module) {
  using Released = py::call_guard<NoGil>;
  module.def("check_options", [](const py::dict& given, const std::string& output) {
    parse_flavor(output);
    check_options(options_of(given));
  });
  module.def("is_strict", &is_strict);
  module.def("usable_cpu_count", &usable_cpu_count);
  py::class_<Plan>(module, "Plan")
      .def(py::init(&plan_of))
      .def("is_foreign", [](const Plan& self) { return self.foreign; })
      .def("explain", [](const Plan& self) { return to_text(self.explain()); });
  bind_state(module);
  py::class_<EpochHandle>(module, "Epoch")
      .def("next",
           [](const EpochHandle& self, py::handle then) { return next_batch(self, then, {}); })
      .def("next_for",
           [](const EpochHandle& self, py::handle then, std::uintptr_t stream) {
             // NOLINTNEXTLINE(performance-no-int-to-ptr)
             return next_batch(self, then, reinterpret_cast<void*>(stream));
           })
      .def("bookmark", [](const EpochHandle& self) { return self.epoch->bookmark(); });
  py::class_<Owner<Driver>>(module, "Driver")
      .def(py::init([] { return Owner(share_in_this_process(std::make_unique<Driver>())); }))
      .def("start", &start)
      .def("stats", &stats_of)
      .def(
          "trace", [](const Owner<Driver>& self, const std::string& path) { self->trace(path); },
          Released())
      .def(
          "has_workers", [](const Owner<Driver>& self) { return self->has_workers(); }, Released())
      .def(
          "worker_pids", [](const Owner<Driver>& self) { return self->worker_pids(); }, Released())
      .def("close", [](const Owner<Driver>& self) { self->close(); }, Released());
}

}  // namespace hr::python
