#include "workers/launcher.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/error.h"

namespace hr {

pid_t Launcher::start(int socket, int ours, const Work& work) {
  const pid_t owner = getpid();
  flush();
  const pid_t pid = fork();
  if (pid < 0) {
    throw_errno("start a worker process");
  }
  if (pid == 0) {
    close(ours);
    run_template(UniqueFd(socket), owner, work, *this);
    _exit(0);
  }
  return pid;
}

bool Launcher::reap(pid_t pid) {
  const pid_t found = waitpid(pid, nullptr, WNOHANG);
  // A program that reaps every child itself leaves none to wait for.
  return found == pid || (found < 0 && errno == ECHILD);
}

pid_t Launcher::fork() {
  return ::fork();
}

void Launcher::flush() {
  std::fflush(stdout);
  std::fflush(stderr);
}

}  // namespace hr
