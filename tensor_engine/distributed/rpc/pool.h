/// The threads that run calls and the callbacks of futures.
///
/// Note [A pool that cannot deadlock]
/// A call may wait for another that needs this same pool, through a future, a lock or anything else
/// that the pool cannot see. So when tasks are queued and none has started for a while, one more
/// thread is added. The deepest calls go first, since others wait for them, and there are always
/// threads that only they may take. Threads that stay idle end.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "tensor_engine/distributed/future.h"

namespace hr::distributed::rpc {

class Pool {
 public:
  using Task = std::function<void()>;

  /// `around`, if any, is called on each thread with that thread's work.
  Pool(int threads, std::function<void(const Task&)> around);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// `task` must not throw. `depth` is 0 for a call that no other waits for. A stopped pool drops
  /// it.
  void post(int depth, Task task);

  /// Has `thing` destroyed on one of the threads, since that may take long or need Python's lock.
  void discard(std::shared_ptr<const void> thing);

  struct Load {
    bool busy;
    /// How many tasks there have ever been.
    std::uint64_t posted;
  };
  Load load() const;

  /// Drops the queued tasks, and gives the running ones until `deadline`; then they are left to end
  /// by themselves. `check_cancelled` throws in them from now on.
  void stop(Deadline deadline);

  bool owns_this_thread() const;

  /// The depth of work that never waits for long, or that something waits for.
  static constexpr int kUrgent = 1 << 30;

 private:
  class Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace hr::distributed::rpc
