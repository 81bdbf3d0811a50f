#include "base/cgroup.h"

#include <algorithm>
#include <fstream>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

namespace hr {
namespace {

/// Where `controller`'s files may be. In a container the top of a mount is its own group, and the
/// folders that /proc names may not exist.
std::vector<std::string> folders_of(const std::string& controller, const std::string& cgroup,
                                    const std::string& proc) {
  const std::string version_1 = cgroup + "/" + controller;
  std::vector<std::string> folders = {cgroup, version_1};
  std::ifstream groups(proc + "/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    const bool listed = ("," + controllers + ",").find("," + controller + ",") != std::string::npos;
    // A path that climbs is outside what this process can see.
    if ((!listed && !controllers.empty()) || !path.starts_with('/') || path.starts_with("/..")) {
      continue;
    }
    for (; path.size() > 1; path.resize(path.rfind('/'))) {
      folders.push_back((listed ? version_1 : cgroup) + path);
    }
  }
  return folders;
}

/// Nothing for "max", and for a file that is not there.
std::optional<std::uint64_t> number_in(const std::string& path) {
  std::int64_t number = -1;
  return std::ifstream(path) >> number && number >= 0 ? std::optional<std::uint64_t>(number)
                                                      : std::nullopt;
}

/// Of a file whose lines each start with a name and a number.
std::optional<std::uint64_t> sum_in(const std::string& path,
                                    std::initializer_list<std::string_view> names) {
  std::ifstream file(path);
  std::optional<std::uint64_t> sum;
  std::string name;
  std::string rest;
  for (std::uint64_t number = 0; file >> name >> number; std::getline(file, rest)) {
    if (std::ranges::find(names, name) != names.end()) {
      sum = sum.value_or(0) + number;
    }
  }
  return sum;
}

std::uint64_t available_in(const std::string& folder) {
  // Version 1 writes no limit as a number near 2^63.
  constexpr std::uint64_t kUnlimited = std::uint64_t{1} << 62;
  std::uint64_t limit = UINT64_MAX;
  for (const char* name : {"/memory.max", "/memory.high", "/memory.limit_in_bytes"}) {
    limit = std::min(limit, number_in(folder + name).value_or(limit));
  }
  if (limit >= kUnlimited) {
    return UINT64_MAX;
  }
  const std::string stat = folder + "/memory.stat";
  std::optional<std::uint64_t> used = number_in(folder + "/memory.current");
  const std::optional<std::uint64_t> cached =
      used ? sum_in(stat, {"active_file", "inactive_file"})
           : sum_in(stat, {"total_active_file", "total_inactive_file"});
  if (!used) {
    used = number_in(folder + "/memory.usage_in_bytes");
  }
  const std::uint64_t held = used.value_or(0) - std::min(used.value_or(0), cached.value_or(0));
  return limit - std::min(limit, held);
}

}  // namespace

double cpu_quota(const std::string& cgroup, const std::string& proc) {
  double least = 0;
  for (const std::string& folder : folders_of("cpu", cgroup, proc)) {
    double allowed = 0;
    double period = 0;
    if (!(std::ifstream(folder + "/cpu.max") >> allowed >> period)) {
      std::ifstream(folder + "/cpu.cfs_quota_us") >> allowed;
      std::ifstream(folder + "/cpu.cfs_period_us") >> period;
    }
    if (allowed > 0 && period > 0 && (least == 0 || allowed / period < least)) {
      least = allowed / period;
    }
  }
  return least;
}

std::uint64_t available_memory(const std::string& cgroup, const std::string& proc) {
  const std::optional<std::uint64_t> kibibytes = sum_in(proc + "/meminfo", {"MemAvailable:"});
  std::uint64_t least = kibibytes ? *kibibytes * 1024 : UINT64_MAX;
  for (const std::string& folder : folders_of("memory", cgroup, proc)) {
    least = std::min(least, available_in(folder));
  }
  return least;
}

}  // namespace hr
