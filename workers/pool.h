/// Runs opaque tasks somewhere else. Tasks and results are Values, and nothing in this interface
/// assumes that a worker shares memory, or a machine, with its caller.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "value/value.h"

namespace hr {

using Seconds = std::chrono::duration<double>;

/// How far a worker is into its task: the number of an item, or one of these.
inline constexpr std::int64_t kNoItem = -1;
inline constexpr std::int64_t kAllItems = -2;

/// What a worker has while it runs a task.
class TaskContext {
 public:
  TaskContext(Allocator& allocator, std::atomic<std::int64_t>& item)
      : allocator_(allocator), item_(item) {}

  /// Tensors from here reach the caller without a copy, where the pool can do that.
  Allocator& allocator() const { return allocator_; }

  /// Publishes the item about to be worked on, so that a death or a stall can name it.
  /// Throws if the task was cancelled.
  void at(std::int64_t item) const;

 private:
  Allocator& allocator_;
  std::atomic<std::int64_t>& item_;
};

/// The state of one worker. It is made, used and destroyed on that worker's thread.
class Worker {
 public:
  virtual ~Worker() = default;
  virtual Value run(Value task, const TaskContext& context) = 0;

  /// Is given what `Pool::expect` was, between tasks. It must neither block nor throw.
  virtual void expect(const Value& /*hints*/) {}
};

struct WorkerIdentity {
  enum class Kind : std::uint8_t { caller, thread, process };

  Kind kind = Kind::caller;
  int index = 0;
  /// In a process: the file to which it should write its stack on `stack_signal()` or a crash.
  int stack_fd = -1;
};

int stack_signal();

/// Makes each worker, replacements included. If it throws, the pool fails.
using Work = std::function<std::unique_ptr<Worker>(const WorkerIdentity&)>;

struct Outcome {
  Value result;
  /// None, or the captured exception that `Worker::run` threw.
  Value error;
};

inline constexpr int kAnyWorker = -1;

struct Task {
  Value payload;
  int worker = kAnyWorker;
  /// For `Pool::cancel`.
  std::uint64_t group = 0;
  /// Called at most once, on any thread. It must be quick, and must not call the pool.
  std::function<void(Outcome)> done;
  /// What `Pool::expect` answered for it. Unlike one for a `worker`, it is redone after a death.
  int expected_by = kAnyWorker;
};

/// Where one worker stands, or stood.
struct Standing {
  int worker = 0;
  int pid = 0;
  bool started = false;
  /// The payload that it is working on, if any, how far it is and for how long it has been.
  std::optional<Value> task;
  std::int64_t item = kNoItem;
  Seconds busy_for{};
};

/// Why a pool can do no more.
struct Failure {
  enum class Kind : std::uint8_t { timeout, death, start_error, broken };

  Kind kind = Kind::broken;
  Standing standing;
  /// "was killed by SIGSEGV" for a death, and the whole story if the pool itself broke.
  std::string cause;
  std::string stack;
  /// The same item has ended a worker before.
  bool repeated = false;
  /// The captured exception of a `start_error`.
  Value error;
};

/// Every method may be called from any thread. Destroying a pool closes it.
class Pool {
 public:
  virtual ~Pool() = default;

  /// Tasks start in the order given. After a failure or a close they are dropped.
  virtual void submit(Task task) = 0;

  /// Passes hints about a task that is still to be submitted to one worker, and says which, for
  /// `Task::expected_by`. Nothing if the workers are in this process: act on the hints here.
  virtual std::optional<int> expect(const Value& /*hints*/) { return std::nullopt; }

  /// Has only the first `workers` take tasks from now on: at least 1, and at most those that the
  /// pool was made for. The others finish what they have, and processes then end. A task that is
  /// tied to one of them waits until it is wanted again.
  virtual void resize(int /*workers*/) {}

  /// Drops the waiting tasks of `group`, and asks its running ones to stop at their next item.
  virtual void cancel(std::uint64_t group) = 0;

  virtual std::optional<Failure> failure() const = 0;
  virtual std::vector<Standing> standings() const = 0;

  /// False after a failure, a dismissal or a close.
  virtual bool is_open() const = 0;

  /// Empty unless the workers are running processes; 0 for one that is still being started.
  virtual std::vector<int> pids() const { return {}; }

  /// How many workers have been replaced since the last call.
  virtual int take_restarts() { return 0; }

  /// Lets idle workers begin to leave, without waiting for them. No task may follow.
  virtual void dismiss() {}

  /// Returns once the workers are gone, or within about the join timeout.
  virtual void close() = 0;
};

/// Runs each task inside `submit`, from which an interruption is thrown.
std::unique_ptr<Pool> inline_pool(const Work& work, std::shared_ptr<Allocator> allocator);

/// A thread that is still busy at `join_timeout` cannot be killed, and is left to finish alone.
/// With `at_first`, only so many are started until the pool is resized.
std::unique_ptr<Pool> thread_pool(Work work, int workers, Seconds join_timeout,
                                  std::shared_ptr<Allocator> allocator,
                                  std::optional<int> at_first = {});

}  // namespace hr
