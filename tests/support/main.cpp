#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  // Keeps the scans of test data out of the user's cache.
  std::string cache = std::filesystem::temp_directory_path() / "headrace-cache-XXXXXX";
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread yet
  if (::mkdtemp(cache.data()) == nullptr || ::setenv("HEADRACE_CACHE", cache.c_str(), 1) != 0) {
    return 1;
  }
  const int code = doctest::Context(count, arguments).run();
  std::filesystem::remove_all(cache);
  return code;
}
