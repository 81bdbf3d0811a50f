#include "base/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/cgroup.h"

namespace hr {

int usable_cpu_count(const std::string& cgroup) {
  cpu_set_t mask;
  int count = sched_getaffinity(0, sizeof mask, &mask) == 0
                  ? CPU_COUNT(&mask)
                  : static_cast<int>(std::thread::hardware_concurrency());
  if (const double cores = cpu_quota(cgroup); cores > 0 && cores < count) {
    count = static_cast<int>(std::ceil(cores));
  }
  return std::max(count, 1);
}

}  // namespace hr
