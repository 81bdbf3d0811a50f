/// Which rank of a job this process is.
#pragma once

#include <optional>

#include "datapipes/model/stage.h"

namespace hr {

/// By the variables of torchrun, Open MPI or Slurm, or nothing outside such a job.
/// Throws std::invalid_argument for variables that make no sense.
std::optional<Share> share_of_job();

/// How many ranks those variables speak of; 1 if they say nothing that makes sense.
std::uint64_t ranks_in_job();

}  // namespace hr
