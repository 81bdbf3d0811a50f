#include "datapipes/scans/scan_cache.h"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/scans/parallel.h"
#include "tests/datapipes/scratch_files.h"

namespace hr::testing {
namespace {

namespace fs = std::filesystem;

class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) {
      old_ = old;
    }
    ::setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { old_ ? ::setenv(name_, old_->c_str(), 1) : ::unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

struct Cache {
  Cache() { files.write("data/a", std::string(1 << 20, 'a')); }

  /// Whether it had to scan.
  bool scans(const std::string& kind = "kind-1", const std::string& name = "data/a") const {
    bool scanned = false;
    const Buffer bytes = cached_scan(kind, File::at(files / name), [&] {
      scanned = true;
      return Buffer::copy_of(kind + std::string(20'000, 'x'));
    });
    CHECK(bytes.view() == kind + std::string(20'000, 'x'));
    CHECK(reinterpret_cast<std::uintptr_t>(bytes.data()) % 8 == 0);
    return scanned;
  }

  std::vector<fs::path> entries(const std::string& folder = "cache/scans") const {
    std::error_code missing;
    return {fs::directory_iterator(files / folder, missing), fs::directory_iterator()};
  }

  void set_mtime(std::time_t seconds, long nanoseconds) const {
    const std::array<timespec, 2> times = {{{seconds, nanoseconds}, {seconds, nanoseconds}}};
    REQUIRE(::utimensat(AT_FDCWD, (files / "data/a").c_str(), times.data(), 0) == 0);
  }

  ScratchFiles files;
  Variable folder{"HEADRACE_CACHE", files / "cache"};
};

TEST_CASE_FIXTURE(Cache, "a scan is kept until its file's size or mtime changes") {
  set_mtime(1000, 5);
  CHECK(scans());
  CHECK(!scans());
  CHECK(!scans("kind-1", "data/../data/a"));
  CHECK(scans("kind-2"));
  set_mtime(1000, 6);
  CHECK(scans());
  files.write("data/a", std::string(2 << 20, 'a'));
  set_mtime(1000, 6);
  CHECK(scans());
  CHECK(!scans());
  CHECK(entries().size() == 2);
  CHECK(entries("data").size() == 1);
}

TEST_CASE_FIXTURE(Cache, "a file rewritten straight after each scan is scanned each time") {
  for (int i = 0; i < 10; ++i) {
    CHECK(scans());
    std::fstream(files / "data/a") << i;
  }
}

TEST_CASE_FIXTURE(Cache, "a scan is not kept while a clock of whole seconds could hide a change") {
  set_mtime(std::time(nullptr), 0);
  CHECK(scans());
  CHECK(entries().empty());
}

TEST_CASE_FIXTURE(Cache, "a scan during which the file changes is not kept") {
  cached_scan("kind-1", File::at(files / "data/a"), [&] {
    set_mtime(1000, 5);
    return Buffer();
  });
  CHECK(entries().empty());
}

TEST_CASE_FIXTURE(Cache, "a small file leaves no entry") {
  files.write("data/a", "small");
  set_mtime(1000, 5);
  CHECK(scans());
  CHECK(entries().empty());
}

TEST_CASE_FIXTURE(Cache, "an entry that is damaged, cut or of another version is made again") {
  CHECK(scans());
  const fs::path entry = entries().at(0);
  for (const int offset : {0, 7, 8, 16, 24, 20'000}) {
    std::fstream file(entry);
    const auto byte = static_cast<char>(file.seekg(offset).get());
    file.seekp(offset).put(static_cast<char>(byte + 1)).flush();
    CHECK(scans());
  }
  for (const int size : {0, 23, 24, 20'000}) {
    fs::resize_file(entry, size);
    CHECK(scans());
  }
  CHECK(!scans());
}

TEST_CASE_FIXTURE(Cache, "a cache that cannot be written costs only time") {
  const Variable blocked("HEADRACE_CACHE", files / "data/a/cache");
  CHECK(scans());
  CHECK(scans());
}

TEST_CASE_FIXTURE(Cache, "the cache is in the user's cache folder by default") {
  const Variable unset("HEADRACE_CACHE", "");
  const Variable home("HOME", files / "home");
  for (const std::string& xdg : {files / "xdg", std::string("relative")}) {
    const Variable given("XDG_CACHE_HOME", xdg);
    CHECK(scans());
  }
  CHECK(entries("xdg/headrace/scans").size() == 1);
  CHECK(entries("home/.cache/headrace/scans").size() == 1);
}

TEST_CASE_FIXTURE(Cache, "the cache keeps within its size, and to its own files") {
  const Variable bound("HEADRACE_SCAN_CACHE_BYTES", "400000");
  const std::string orphan = "cache/scans/" + std::string(32, '0') + ".scan.abcdef";
  for (const std::string& name : {orphan, std::string("cache/scans/notes")}) {
    files.write(name, "");
    fs::last_write_time(files / name, fs::file_time_type::clock::now() - std::chrono::hours(2));
  }
  for (int i = 0; i < 60; ++i) {
    scans("kind-" + std::to_string(i));
    std::uintmax_t total = 0;
    for (const fs::path& entry : entries()) {
      total += fs::file_size(entry);
    }
    CHECK(total <= 400'000);
  }
  CHECK(!scans("kind-59"));
  CHECK(scans("kind-0"));
  CHECK(fs::exists(files / "cache/scans/notes"));
  CHECK(!fs::exists(files / orphan));
}

TEST_CASE("parallel scans report the error that one thread would meet first") {
  const auto body = [](std::size_t number) {
    std::this_thread::sleep_for(std::chrono::milliseconds(number == 1 ? 30 : 0));
    if (number > 0) {
      throw DataError(std::to_string(number));
    }
  };
  CHECK_THROWS_WITH_AS(for_each_in_parallel(100, 4, body), "1", DataError);
}

TEST_CASE("cancelling the caller stops every scan") {
  std::atomic<int> running = 0;
  const CancellationScope scope([&] {
    if (running == 4) {
      throw Cancelled();
    }
  });
  const auto body = [&](std::size_t /*number*/) {
    for (++running; true; std::this_thread::yield()) {
      check_cancelled();
    }
  };
  CHECK_THROWS_AS(for_each_in_parallel(100, 4, body), Cancelled);
}

}  // namespace
}  // namespace hr::testing
