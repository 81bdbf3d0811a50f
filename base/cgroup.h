/// The limits of this process's control groups, version 1 or 2. A group is bound by those above
/// it too. `cgroup` and `proc` are where the two file systems are mounted.
#pragma once

#include <cstdint>
#include <string>

namespace hr {

inline constexpr const char* kCgroupMount = "/sys/fs/cgroup";

/// In cores, or 0 where there is none.
double cpu_quota(const std::string& cgroup = kCgroupMount, const std::string& proc = "/proc");

/// The bytes that can still be had before a group's limit or the machine's is reached, counting
/// cached files as free. The largest number where nothing says.
std::uint64_t available_memory(const std::string& cgroup = kCgroupMount,
                               const std::string& proc = "/proc");

}  // namespace hr
