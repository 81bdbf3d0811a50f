#include "datapipes/sharding/job.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "base/text.h"

namespace hr {
namespace {

struct Variables {
  const char* rank;
  const char* world_size;
};

// The innermost launcher first: torchrun and mpirun are often started by Slurm.
constexpr std::array kLaunchers = {
    Variables{"RANK", "WORLD_SIZE"},
    Variables{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    Variables{"SLURM_PROCID", "SLURM_NTASKS"},
};

std::string_view text_of(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? "" : text;
}

std::optional<std::uint64_t> number_in(std::string_view text) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional<std::uint64_t>(number)
                                                   : std::nullopt;
}

}  // namespace

std::optional<Share> share_of_job() {
  for (const Variables& names : kLaunchers) {
    if (text_of(names.rank).empty() || text_of(names.world_size).empty()) {
      continue;
    }
    const std::optional<std::uint64_t> rank = number_in(text_of(names.rank));
    const std::optional<std::uint64_t> world_size = number_in(text_of(names.world_size));
    if (!rank || !world_size || *rank >= *world_size) {
      throw std::invalid_argument(fmt::format(
          "{} is {} and {} is {}; they must be numbers, and the first below the second", names.rank,
          quote(text_of(names.rank)), names.world_size, quote(text_of(names.world_size))));
    }
    return Share{*rank, *world_size};
  }
  // Taken as one rank of one, every process would read everything.
  if (number_in(text_of("WORLD_SIZE")).value_or(1) > 1) {
    throw std::invalid_argument(
        "WORLD_SIZE is set and RANK is not. Set both, or give shard() its rank and world_size.");
  }
  return std::nullopt;
}

std::uint64_t ranks_in_job() {
  for (const Variables& names : kLaunchers) {
    const std::optional<std::uint64_t> world_size = number_in(text_of(names.world_size));
    if (world_size && number_in(text_of(names.rank))) {
      return *world_size;
    }
  }
  return 1;
}

}  // namespace hr
