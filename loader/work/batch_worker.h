/// The work side of a loader: a worker that turns each task into a batch.
#pragma once

#include <memory>

#include "loader/plan/work_plan.h"

namespace hr {

/// Makes the workers that follow `work`.
Work batch_workers(std::shared_ptr<const WorkPlan> work);

}  // namespace hr
