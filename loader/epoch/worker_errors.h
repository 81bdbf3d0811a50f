/// The errors and warnings for workers that hang, die or fail to start.
#pragma once

#include <string>
#include <vector>

#include "loader/plan/work_plan.h"

namespace hr {

/// Throws WorkerTimeout, WorkerDied, or the error with which a worker failed to start.
[[noreturn]] void throw_failure(const Failure& failure, const WorkPlan& work,
                                const LoaderOptions& options);

/// A line for each worker.
std::string describe_standings(const std::vector<Standing>& standings, const WorkPlan& work);

}  // namespace hr
