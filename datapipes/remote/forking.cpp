#include "datapipes/remote/forking.h"

#include <pthread.h>

namespace hr::remote {
namespace {

std::atomic<std::uint64_t> depth = 0;
std::mutex inherited;
std::mutex libraries;

void lock_both() {
  libraries.lock();
  inherited.lock();
}

void unlock_both() {
  inherited.unlock();
  libraries.unlock();
}

[[maybe_unused]] const int kWatching = pthread_atfork(lock_both, unlock_both, [] {
  ++depth;
  unlock_both();
});

}  // namespace

std::uint64_t fork_depth() {
  return depth.load(std::memory_order_relaxed);
}

std::unique_lock<std::mutex> lock_inherited() {
  return std::unique_lock(inherited);
}

std::unique_lock<std::mutex> lock_libraries() {
  return std::unique_lock(libraries);
}

}  // namespace hr::remote
