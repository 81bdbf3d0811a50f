#include "tensor_engine/distributed/future.h"

#include <pthread.h>

#include <algorithm>

#include "base/cancellation.h"

namespace hr::distributed {

Deadline deadline_in(Seconds timeout) {
  return timeout < std::chrono::years(1)
             ? Clock::now() +
                   std::chrono::duration_cast<Clock::duration>(std::max(timeout, Seconds(0)))
             : kNever;
}

namespace detail {
namespace {

/// How many forks lie between the first process and this one.
unsigned forks = 0;
[[maybe_unused]] const int counting = ::pthread_atfork(nullptr, nullptr, [] { ++forks; });

}  // namespace

Completion::Completion() : forks_(forks) {}

bool Completion::wait_until(Deadline deadline) const {
  constexpr std::chrono::milliseconds kBetweenChecks(50);
  while (!done()) {
    if (forks_ != forks) {
      throw Error("a forked process cannot wait for a future of its parent");
    }
    const Deadline now = Clock::now();
    if (now >= deadline) {
      return false;
    }
    std::unique_lock lock(mutex_);
    if (!finished_.wait_until(lock, std::min(deadline, now + kBetweenChecks),
                              [this] { return done(); })) {
      lock.unlock();
      check_cancelled();
    }
  }
  return true;
}

void Completion::check() const {
  if (!done()) {
    throw Error("the future has no value yet. Wait for it first.");
  }
  if (error_) {
    std::rethrow_exception(error_);
  }
}

void Completion::on_done(std::function<void()> callback) {
  {
    const std::lock_guard lock(mutex_);
    if (!done()) {
      callbacks_.push_back(std::move(callback));
      return;
    }
  }
  callback();
}

void Completion::finish(std::exception_ptr error) {
  std::vector<std::function<void()>> callbacks;
  {
    const std::lock_guard lock(mutex_);
    error_ = std::move(error);
    done_.store(true, std::memory_order_release);
    callbacks.swap(callbacks_);
  }
  finished_.notify_all();
  for (const auto& callback : callbacks) {
    callback();
  }
}

void Completion::abandon() {
  if (claim()) {
    finish(std::make_exception_ptr(Error("the future was given up before it had a result")));
  }
}

}  // namespace detail
}  // namespace hr::distributed
