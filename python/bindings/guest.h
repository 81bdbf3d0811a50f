/// Python's part in the workers: how they are forked or spawned, started, seeded and stopped.
/// A `job` is a headrace._loader.job.Job.
#pragma once

#include <memory>

#include "loader/plan/plan.h"
#include "python/bindings/python_dataset.h"

namespace hr::python {

std::function<std::unique_ptr<Guest>(const WorkerIdentity&)> guests_of(py::handle job);

/// How Python holds a PoolFactory, as `_C.PoolFactory`. A binding that has a pool returns one.
struct PoolHandle {
  PoolFactory make;
};

/// Forks through Python's hooks. Unless `starter` is None, it starts the template instead.
std::shared_ptr<Launcher> python_launcher(py::handle starter);

}  // namespace hr::python
