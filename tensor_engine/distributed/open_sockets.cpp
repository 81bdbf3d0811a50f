#include "tensor_engine/distributed/open_sockets.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <mutex>
#include <set>
#include <utility>

namespace hr::distributed::open_sockets {
namespace {

struct Sockets {
  std::mutex mutex;
  std::set<int> fds;
  std::uint64_t generation = 0;
};

Sockets& all();

void start_child() {
  for (const int fd : std::exchange(all().fds, {})) {
    ::close(fd);
  }
  ++all().generation;
  all().mutex.unlock();
}

Sockets& all() {
  static Sockets& sockets = *new Sockets();
  [[maybe_unused]] static const int watching =
      ::pthread_atfork([] { all().mutex.lock(); }, [] { all().mutex.unlock(); }, start_child);
  return sockets;
}

}  // namespace

void add(int fd) {
  ::fcntl(fd, F_SETFD, FD_CLOEXEC);
  const std::lock_guard lock(all().mutex);
  all().fds.insert(fd);
}

void close(int fd, const std::function<void()>& closer) {
  const std::lock_guard lock(all().mutex);
  all().fds.erase(fd);
  closer();
}

std::uint64_t generation() {
  return all().generation;
}

}  // namespace hr::distributed::open_sockets
