#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#ifdef __SANITIZE_THREAD__
/// Threads share a future's exception, whose holders libstdc++ counts where TSan cannot see.
extern "C" const char* __tsan_default_suppressions() {
  return "race:std::__exception_ptr::exception_ptr::_M_release\n"
         "race:std::runtime_error::~runtime_error\n"
         "race:std::logic_error::~logic_error\n";
}
#endif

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
