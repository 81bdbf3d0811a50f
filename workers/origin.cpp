#include "workers/origin.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>

namespace hr {
namespace {

std::atomic<std::uint64_t> fork_count = 0;

[[maybe_unused]] const int kCounting = pthread_atfork([] { ++fork_count; }, nullptr, nullptr);

}  // namespace

Origin::Origin() : pid_(getpid()), forks_(fork_count) {}

bool Origin::is_here() const {
  return getpid() == pid_;
}

bool Origin::forked_since() const {
  return fork_count != forks_;
}

}  // namespace hr
