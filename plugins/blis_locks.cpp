/// Makes BLIS safe in a forked child, which would otherwise wait for ever on a lock that another
/// thread held at the fork. Some of its locks are private, so one of ours replaces them all.
///
/// Link with --wrap=bli_pthread_mutex_lock and --wrap=bli_pthread_mutex_unlock.
#include <pthread.h>

#include <mutex>

namespace {

std::mutex mutex;

/// Counted by hand, since a child may not unlock its parent's recursive mutex.
thread_local int depth = 0;

[[maybe_unused]] const int kAtFork =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });

}  // namespace

extern "C" {

int __wrap_bli_pthread_mutex_lock(void* /*replaced*/) {
  if (depth++ == 0) {
    mutex.lock();
  }
  return 0;
}

int __wrap_bli_pthread_mutex_unlock(void* /*replaced*/) {
  if (--depth == 0) {
    mutex.unlock();
  }
  return 0;
}

}  // extern "C"
