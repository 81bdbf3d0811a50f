/// What torchrun, Open MPI or Slurm tells a process of its job, through the environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace hr {

struct JobPlace {
  std::uint64_t rank = 0;
  std::uint64_t world_size = 1;
};

/// Nothing outside such a job. Throws std::invalid_argument for variables that make no sense.
std::optional<JobPlace> place_in_job();

/// How many ranks those variables speak of; 1 if they say nothing that makes sense.
std::uint64_t ranks_in_job();

/// Where the ranks meet: rank 0 listens there.
struct JobAddress {
  std::string host;
  std::uint16_t port = 0;
  /// Whether torchrun's own store already listens on `port`, so that rank 0 cannot.
  bool port_is_taken = false;
};

/// MASTER_ADDR and MASTER_PORT. The host is by default the first node of a Slurm job that has
/// several, and else loopback; the port follows from the number of a Slurm or Open MPI job, and
/// else is 29500. Throws std::invalid_argument for a bad port, and for an Open MPI job on several
/// machines without MASTER_ADDR.
JobAddress address_of_job();

/// Text that is the same on all ranks and differs between jobs, and between the restarts of one, as
/// far as the launcher tells. It is no secret.
std::string name_of_job();

}  // namespace hr
