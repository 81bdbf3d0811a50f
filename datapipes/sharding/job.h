/// Which rank of a job this process is.
#pragma once

#include <optional>

#include "base/launch.h"
#include "datapipes/model/stage.h"

namespace hr {

/// By the variables of torchrun, Open MPI or Slurm, or nothing outside such a job.
/// Throws std::invalid_argument for variables that make no sense.
std::optional<Share> share_of_job();

}  // namespace hr
