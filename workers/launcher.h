/// How the processes of a pool come to be. A host language replaces the steps that concern it.
#pragma once

#include <sys/types.h>

#include "base/unique_fd.h"
#include "workers/pool.h"

namespace hr {

// Note [The template process]
// Threads and held locks do not survive a fork, and a program has more of both the longer it runs.
// So a pool starts one single-threaded template, and every worker, replacements included, forks
// from that. As their parent it alone signals and reaps them, so no signal can reach a recycled
// pid, and the user's process needs no SIGCHLD handler. It adopts their orphans, and when it is
// told to stop or its owner dies, it leaves no descendant behind.

class Launcher {
 public:
  virtual ~Launcher() = default;

  /// Starts the template, which calls `run_template` on `socket`. `ours` is the other end.
  virtual pid_t start(int socket, int ours, const Work& work);

  /// Whether the template has ended and been reaped. Does not block.
  virtual bool reap(pid_t pid);

  virtual pid_t fork();

  /// Writes out buffered output, which a child would repeat and a worker's end would lose.
  virtual void flush();

  /// The last thing that a worker does. It runs no exit handlers.
  virtual void finish() { flush(); }
};

/// The whole life of a template whose pool is in process `owner`.
void run_template(UniqueFd socket, pid_t owner, const Work& work, Launcher& launcher);

}  // namespace hr
