/// The kernel's number for the calling thread.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

namespace hr {

/// gettid(), which glibc has only from 2.30. In the main thread it equals getpid().
inline pid_t thread_id() {
  return static_cast<pid_t>(::syscall(SYS_gettid));
}

}  // namespace hr
