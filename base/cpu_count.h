/// How many cores this process may really use.
#pragma once

#include <string>

namespace hr {

/// The cores in the affinity mask, capped by the quota of the cgroup mounted at `cgroup`, which
/// in a container is the container's own. At least 1.
int usable_cpu_count(const std::string& cgroup = "/sys/fs/cgroup");

}  // namespace hr
