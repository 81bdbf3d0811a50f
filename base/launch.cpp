#include "base/launch.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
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

/// "node07" of "node[07-12,15],other".
std::string first_node(std::string_view list) {
  std::string node;
  while (!list.empty() && list.front() != ',') {
    const std::size_t open = std::min(list.find_first_of("[,"), list.size());
    node += list.substr(0, open);
    list.remove_prefix(open);
    if (list.starts_with('[')) {
      node += list.substr(1, list.find_first_of(",-]") - 1);
      list.remove_prefix(std::min(list.find(']'), list.size() - 1) + 1);
    }
  }
  return node;
}

std::string default_host() {
  const std::string_view mpi_ranks = text_of("OMPI_COMM_WORLD_SIZE");
  const std::string_view mpi_ranks_here = text_of("OMPI_COMM_WORLD_LOCAL_SIZE");
  if (!mpi_ranks.empty() && mpi_ranks == mpi_ranks_here) {
    return "127.0.0.1";
  }
  for (const char* name : {"SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST"}) {
    if (const std::string_view nodes = text_of(name); !nodes.empty()) {
      return nodes.find_first_of("[,") == std::string_view::npos ? "127.0.0.1" : first_node(nodes);
    }
  }
  if (!mpi_ranks_here.empty()) {
    throw std::invalid_argument(
        "this job spans several machines, and MASTER_ADDR is not set. Name the machine of rank 0 "
        "with `mpirun -x MASTER_ADDR=...`.");
  }
  return "127.0.0.1";
}

std::uint16_t default_port() {
  const std::string job = name_of_job();
  if (job.empty()) {
    return 29500;
  }
  // Jobs that share a machine should differ, and stay below the ports that Linux hands out.
  return static_cast<std::uint16_t>(15000 + XXH3_64bits(job.data(), job.size()) % 14000);
}

}  // namespace

std::optional<JobPlace> place_in_job() {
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
    return JobPlace{*rank, *world_size};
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

JobAddress address_of_job() {
  const std::string_view host = text_of("MASTER_ADDR");
  const std::string_view port = text_of("MASTER_PORT");
  const std::uint64_t number = port.empty() ? default_port() : number_in(port).value_or(0);
  if (number == 0 || number > UINT16_MAX) {
    throw std::invalid_argument(
        fmt::format("MASTER_PORT must be a number from 1 to 65535, not {}", quote(port)));
  }
  return {host.empty() ? default_host() : std::string(host), static_cast<std::uint16_t>(number),
          text_of("TORCHELASTIC_USE_AGENT_STORE") == "True"};
}

std::string name_of_job() {
  const auto joined = [](const char* job, const char* part) {
    return text_of(job).empty() ? "" : fmt::format("{}.{}", text_of(job), text_of(part));
  };
  // Agents on different machines may have counted different numbers of restarts.
  const bool is_one_agent = text_of("GROUP_WORLD_SIZE") == "1";
  for (const std::string& name :
       {joined("TORCHELASTIC_RUN_ID", is_one_agent ? "TORCHELASTIC_RESTART_COUNT" : "WORLD_SIZE"),
        joined("PMIX_NAMESPACE", "OMPI_COMM_WORLD_SIZE"),
        joined("SLURM_JOB_ID", "SLURM_STEP_ID")}) {
    if (!name.empty()) {
      return name;
    }
  }
  return "";
}

}  // namespace hr
