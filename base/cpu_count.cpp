#include "base/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>

namespace hr {
namespace {

/// The quota in cores, or 0 where there is none.
double quota(const std::string& cgroup) {
  double allowed = 0;
  double period = 0;
  if (!(std::ifstream(cgroup + "/cpu.max") >> allowed >> period)) {
    std::ifstream(cgroup + "/cpu/cpu.cfs_quota_us") >> allowed;
    std::ifstream(cgroup + "/cpu/cpu.cfs_period_us") >> period;
  }
  return allowed > 0 && period > 0 ? allowed / period : 0;
}

}  // namespace

int usable_cpu_count(const std::string& cgroup) {
  cpu_set_t mask;
  int count = sched_getaffinity(0, sizeof mask, &mask) == 0
                  ? CPU_COUNT(&mask)
                  : static_cast<int>(std::thread::hardware_concurrency());
  if (const double cores = quota(cgroup); cores > 0 && cores < count) {
    count = static_cast<int>(std::ceil(cores));
  }
  return std::max(count, 1);
}

}  // namespace hr
