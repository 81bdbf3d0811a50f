#include "workers/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>

namespace hr {
namespace {

/// What follows `label` in a process's status, or "" if it is gone.
std::string status_field(pid_t pid, const std::string& label) {
  const UniqueFd file(open(fmt::format("/proc/{}/status", pid).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 1024> block{};
  const ssize_t count = file ? read(file.get(), block.data(), block.size()) : 0;
  const std::string_view text(block.data(), count > 0 ? static_cast<std::size_t>(count) : 0);
  const std::size_t start = text.find("\n" + label + ":\t");
  if (start == std::string_view::npos) {
    return {};
  }
  const std::string_view rest = text.substr(start + label.size() + 3);
  return std::string(rest.substr(0, rest.find('\n')));
}

}  // namespace

std::vector<pid_t> children_of(pid_t parent) {
  // Not /proc/PID/task/PID/children, which many kernels are built without.
  std::vector<pid_t> children;
  if (DIR* folder = opendir("/proc")) {
    while (const dirent* entry = readdir(folder)) {
      const auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
      if (pid > 0 && status_field(pid, "PPid") == std::to_string(parent)) {
        children.push_back(pid);
      }
    }
    closedir(folder);
  }
  return children;
}

bool is_running(pid_t pid) {
  return (kill(pid, 0) == 0 || errno == EPERM) && !status_field(pid, "State").starts_with('Z');
}

bool is_being_debugged(pid_t pid) {
  const std::string tracer = status_field(pid, "TracerPid");
  return !tracer.empty() && tracer != "0";
}

std::uint64_t private_memory(pid_t pid) {
  std::ifstream file(fmt::format("/proc/{}/smaps_rollup", pid));
  std::uint64_t kibibytes = 0;
  for (std::string word; file >> word;) {
    if (word == "Private_Dirty:") {
      file >> kibibytes;
    }
  }
  return kibibytes * 1024;
}

UniqueFd watch_process(pid_t pid) {
  // The same on x86-64 and Arm. Older headers lack SYS_pidfd_open.
  constexpr long kPidfdOpen = 434;
  return UniqueFd(static_cast<int>(syscall(kPidfdOpen, pid, 0)));
}

std::string describe_end(int status) {
  if (!WIFSIGNALED(status)) {
    return fmt::format("exited with status {}", WEXITSTATUS(status));
  }
  constexpr std::array<std::pair<int, const char*>, 13> kNames = {{
      {SIGKILL, "SIGKILL (which is also how the kernel ends a process when memory runs out)"},
      {SIGSEGV, "SIGSEGV (a segmentation fault)"},
      {SIGABRT, "SIGABRT"},
      {SIGBUS, "SIGBUS"},
      {SIGFPE, "SIGFPE"},
      {SIGILL, "SIGILL"},
      {SIGTERM, "SIGTERM"},
      {SIGINT, "SIGINT"},
      {SIGHUP, "SIGHUP"},
      {SIGQUIT, "SIGQUIT"},
      {SIGPIPE, "SIGPIPE"},
      {SIGUSR1, "SIGUSR1"},
      {SIGUSR2, "SIGUSR2"},
  }};
  for (const auto& [number, name] : kNames) {
    if (number == WTERMSIG(status)) {
      return std::string("was killed by ") + name;
    }
  }
  return fmt::format("was killed by signal {}", WTERMSIG(status));
}

}  // namespace hr
