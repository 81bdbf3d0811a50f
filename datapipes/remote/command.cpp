#include "datapipes/remote/command.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/unique_fd.h"
#include "datapipes/remote/waiting.h"

namespace hr::remote {
namespace {

constexpr std::size_t kMostOutput = std::size_t{1} << 20;

pid_t start_shell(std::string command, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  // Stdin may be the dataset.
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  const std::array<char*, 4> arguments = {shell.data(), flag.data(), command.data(), nullptr};
  pid_t pid = 0;
  const int code =
      posix_spawn(&pid, shell.c_str(), &actions, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (code != 0) {
    throw FileError(code, shell);
  }
  return pid;
}

}  // namespace

std::string output_of(const std::string& command, const char* what) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw_errno("make a pipe");
  }
  const UniqueFd reading(ends[0]);
  // It stays open here, and the exit marks the end: a forked worker may have a copy anyway.
  const UniqueFd writing(ends[1]);
  const pid_t pid = start_shell(command, writing.get());
  std::string output;
  int status = 0;
  bool ended = false;
  try {
    without_host_lock([&] {
      for (bool more = true; more || !ended;) {
        ended = ended || ::waitpid(pid, &status, WNOHANG) != 0;
        pollfd watched{reading.get(), POLLIN, 0};
        std::array<char, 4096> part{};
        const ssize_t count = ::poll(&watched, 1, ended ? 0 : 5) > 0
                                  ? ::read(reading.get(), part.data(), part.size())
                                  : 0;
        more = count > 0;
        output.append(part.data(), more ? static_cast<std::size_t>(count) : 0);
        if (output.size() > kMostOutput) {
          throw Error(fmt::format("{} prints without end", what));
        }
        keep_waiting();
      }
    });
  } catch (const std::exception&) {
    if (!ended) {
      ::kill(pid, SIGKILL);
      ::waitpid(pid, nullptr, 0);
    }
    throw;
  }
  if (status != 0) {
    throw Error(WIFEXITED(status)
                    ? fmt::format("{} ended with status {}", what, WEXITSTATUS(status))
                    : fmt::format("{} was killed", what));
  }
  return output;
}

}  // namespace hr::remote
