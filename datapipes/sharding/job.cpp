#include "datapipes/sharding/job.h"

#include <cstdlib>
#include <stdexcept>

namespace hr {

std::optional<Share> share_of_job() {
  if (const std::optional<JobPlace> place = place_in_job()) {
    return Share{place->rank, place->world_size};
  }
  // Taken as one rank of one, every process would read everything.
  if (const char* ranks = std::getenv("WORLD_SIZE");
      ranks != nullptr && std::strtol(ranks, nullptr, 10) > 1) {
    throw std::invalid_argument(
        "WORLD_SIZE is set and RANK is not. Set both, or give shard() its rank and world_size.");
  }
  return std::nullopt;
}

}  // namespace hr
