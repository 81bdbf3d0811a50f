#include "base/cpu_count.h"

#include <doctest/doctest.h>
#include <sched.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "base/cgroup.h"

namespace {

using Files = std::map<std::string, std::string>;

/// What `read` makes of a folder that holds `files`.
template <class Read>
auto under(const Files& files, const Read& read) {
  std::string root = std::filesystem::temp_directory_path() / "cgroup-XXXXXX";
  REQUIRE(mkdtemp(root.data()) != nullptr);
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root + "/" + name).parent_path());
    std::ofstream(root + "/" + name) << text << "\n";
  }
  const auto result = read(root);
  std::filesystem::remove_all(root);
  return result;
}

int count_under(const Files& files) {
  return under(files, hr::usable_cpu_count);
}

/// The folder stands for /proc as well.
double quota_under(const Files& files) {
  return under(files, [](const std::string& root) { return hr::cpu_quota(root, root); });
}

std::uint64_t memory_under(const Files& files) {
  return under(files, [](const std::string& root) { return hr::available_memory(root, root); });
}

int cores_in_mask() {
  cpu_set_t mask;
  REQUIRE(sched_getaffinity(0, sizeof mask, &mask) == 0);
  return CPU_COUNT(&mask);
}

}  // namespace

TEST_CASE("a cgroup quota caps the cores, rounded up") {
  CHECK(count_under({{"cpu.max", "5000 100000"}}) == 1);
  CHECK(count_under({{"cpu.max", "110000 100000"}}) == std::min(2, cores_in_mask()));
  CHECK(count_under({{"cpu/cpu.cfs_quota_us", "50000"}, {"cpu/cpu.cfs_period_us", "50000"}}) == 1);
}

TEST_CASE("a quota that is absent, unlimited, large or unreadable leaves the affinity mask") {
  for (const char* text : {"max 100000", "900000000 100", "100 0", "", "nonsense"}) {
    CHECK(count_under({{"cpu.max", text}}) == cores_in_mask());
  }
  CHECK(count_under({{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}) ==
        cores_in_mask());
}

TEST_CASE("a thread pinned to one core counts one") {
  int count = 0;
  std::thread([&] {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    count = sched_setaffinity(0, sizeof mask, &mask) == 0 ? count_under({}) : -1;
  }).join();
  CHECK(count == 1);
}

TEST_CASE("the tightest group above a process sets its quota") {
  CHECK(quota_under({{"self/cgroup", "0::/job/step/task"},
                     {"job/cpu.max", "800000 100000"},
                     {"job/step/cpu.max", "250000 100000"},
                     {"job/step/task/cpu.max", "max 100000"},
                     {"other/cpu.max", "100000 100000"}}) == 2.5);
  CHECK(quota_under({{"self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/job\n0::/"},
                     {"cpu/job/cpu.cfs_quota_us", "300000"},
                     {"cpu/job/cpu.cfs_period_us", "100000"},
                     {"cpu/other/cpu.cfs_quota_us", "100000"},
                     {"cpu/other/cpu.cfs_period_us", "100000"}}) == 3);
}

TEST_CASE("available memory is the least that a group or the machine has, with cached files") {
  Files version_2 = {{"self/cgroup", "0::/job/task"},
                     {"meminfo", "MemTotal:  90 kB\nMemAvailable:   50 kB"},
                     {"job/memory.max", "9000"},
                     {"job/memory.current", "8000"},
                     {"job/memory.stat", "anon 5000\ninactive_file 2000\nactive_file 500"},
                     {"job/task/memory.max", "max"}};
  CHECK(memory_under(version_2) == 3500);
  version_2["job/memory.high"] = "5000";
  CHECK(memory_under(version_2) == 0);

  // A container's own group is at the top, whatever path it is told.
  Files version_1 = {{"self/cgroup", "4:memory:/docker/abc"},
                     {"meminfo", "MemAvailable:   50 kB"},
                     {"memory/memory.limit_in_bytes", "9000"},
                     {"memory/memory.usage_in_bytes", "8000"},
                     {"memory/memory.stat", "inactive_file 7\ntotal_inactive_file 300"}};
  CHECK(memory_under(version_1) == 1300);
  version_1["memory/memory.limit_in_bytes"] = "9223372036854771712";
  CHECK(memory_under(version_1) == 50 * 1024);
  CHECK(memory_under({{"self/cgroup", "nonsense"}, {"memory.max", "-5"}}) == UINT64_MAX);
}
