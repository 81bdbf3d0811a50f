/// Threads that start tasks in order, and are never all busy.
#pragma once

#include <array>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

namespace hr::distributed {

/// A task holds its lane until it calls `release` or ends, and the lane's next task starts only
/// then. What it does after that may block, or wait for a later task: that gets another thread.
class Lanes : public std::enable_shared_from_this<Lanes> {
 public:
  using Task = std::function<void(const std::function<void()>& release)>;

  /// `lane` is 0 or 1. The task must not throw.
  void post(std::size_t lane, Task task);

  /// Lets the threads end when they have nothing to do.
  void stop();

 private:
  struct Lane {
    std::deque<Task> waiting;
    bool is_held = false;

    bool is_ready() const { return !is_held && !waiting.empty(); }
  };

  /// Finds a thread, if the lane is ready. The caller holds the lock, which this gives up.
  void staff(Lane& lane, std::unique_lock<std::mutex>& lock);
  void work();

  std::mutex mutex_;
  std::condition_variable called_;
  std::array<Lane, 2> lanes_;

  /// Tasks that hold their lane, and that a thread is on its way to.
  std::deque<std::pair<Lane*, Task>> due_;
  std::size_t idle_ = 0;
  bool is_stopped_ = false;
};

}  // namespace hr::distributed
