/// The `headrace` that pip puts on the PATH. It becomes the real program, which lies inside the
/// package, since only from there are the bundled libraries and the plugins at known places.
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <string>

namespace {

/// Where installers put packages, seen from the folder that holds their `bin`.
constexpr std::array kSites = {
    "/lib/" HEADRACE_PYTHON "/site-packages",
    "/lib64/" HEADRACE_PYTHON "/site-packages",
    "/lib/" HEADRACE_PYTHON "/dist-packages",
    "/lib/python3/dist-packages",
    "",  // pip install --target
};

int fail(const std::string& message) {
  std::fputs(("headrace: " + message + "\n").c_str(), stderr);
  return 127;
}

}  // namespace

int main(int /*count*/, char** arguments) {
  std::string root(PATH_MAX, '\0');
  const ssize_t length = ::readlink("/proc/self/exe", root.data(), root.size());
  if (length < 0) {
    return fail(std::string("cannot read /proc/self/exe: ") + std::strerror(errno));
  }
  root.resize(root.rfind('/', length - 1));
  root += "/..";
  for (const char* site : kSites) {
    const std::string program = root + site + "/headrace/lib/headrace";
    if (::access(program.c_str(), F_OK) == 0) {
      ::execv(program.c_str(), arguments);
      return fail("cannot start " + program + ": " + std::strerror(errno));
    }
  }
  return fail("the Python package is not in " + root + kSites.front() +
              ". Link to this command instead of copying it, or run lib/headrace in the "
              "package's folder.");
}
