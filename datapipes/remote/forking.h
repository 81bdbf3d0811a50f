/// State that a fork cannot harm.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace hr::remote {

// Note [Storage and fork]
// A child has copies of its parent's sockets, of locks that may be held, and none of its threads.
// So whatever has threads, connections or long-held locks is PerProcess: the child makes its own,
// and never so much as destroys the parent's. The little that a child must inherit stands behind
// one lock that no fork can find taken.

/// How many forks lie between this process and the one that loaded the library.
std::uint64_t fork_depth();

/// `fork` waits for this lock. Hold it for moments, and never while calling the host language.
std::unique_lock<std::mutex> lock_inherited();

/// `fork` waits for this one too, which is held for all calls of libcurl and OpenSSL, since they
/// have locks of their own. It comes before any other lock.
std::unique_lock<std::mutex> lock_libraries();

/// A T that each process makes for itself, on first use. T's constructor must start no thread.
template <class T>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    if (const Box* box = box_; is_ours(box)) {
      delete box;
    }
  }

  T& get() const {
    Box* box = box_.load(std::memory_order_acquire);
    if (!is_ours(box)) {
      auto fresh = std::make_unique<Box>();
      if (box_.compare_exchange_strong(box, fresh.get())) {
        box = fresh.release();
      }
    }
    return box->value;
  }

 private:
  struct Box {
    std::uint64_t depth = fork_depth();
    T value;
  };

  static bool is_ours(const Box* box) { return box != nullptr && box->depth == fork_depth(); }

  mutable std::atomic<Box*> box_ = nullptr;
};

/// This process's only T. It is never destroyed, since its threads may run through the exit.
template <class T>
T& process_wide() {
  // With neither constructor nor destructor to run, it has no guard for a fork to find taken.
  static constinit std::atomic<PerProcess<T>*> holder = nullptr;
  PerProcess<T>* held = holder.load(std::memory_order_acquire);
  if (held == nullptr) {
    auto fresh = std::make_unique<PerProcess<T>>();
    if (holder.compare_exchange_strong(held, fresh.get())) {
      held = fresh.release();
    }
  }
  return held->get();
}

}  // namespace hr::remote
