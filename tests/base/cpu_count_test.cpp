#include "base/cpu_count.h"

#include <doctest/doctest.h>
#include <sched.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

namespace {

int count_under(const std::map<std::string, std::string>& files) {
  std::string root = std::filesystem::temp_directory_path() / "cgroup-XXXXXX";
  REQUIRE(mkdtemp(root.data()) != nullptr);
  std::filesystem::create_directory(root + "/cpu");
  for (const auto& [name, text] : files) {
    std::ofstream(root + "/" + name) << text << "\n";
  }
  const int count = hr::usable_cpu_count(root);
  std::filesystem::remove_all(root);
  return count;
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
