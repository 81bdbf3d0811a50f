/// Calls between the processes of a job. docs/reference/rpc.md is the manual.
///
///   rpc::register_function("add", [](const rpc::Call& call) -> Value {
///     return call.args.at(0).as_tensor() + call.args.at(1).as_tensor();
///   });
///   rpc::Agent agent({.name = "trainer", .rank = 1, .world_size = 2});
///   agent.join();
///   Tensor sum = agent.rpc_sync("server", "add", {a, b}).as_tensor();
///   agent.shutdown();
///
/// Any thread may use any of it. A worker that is lost or late is a DistError that names it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensor_engine/distributed/future.h"
#include "tensor_engine/distributed/rpc/options.h"
#include "value/value.h"

namespace hr::distributed::rpc {

class Core;
class Holding;

/// Without one, `Options::timeout` applies.
using Timeout = std::optional<Seconds>;

/// A worker's name and its rank.
struct WorkerInfo {
  std::string name;
  int id = 0;
};

/// An exception of the callee's host language. Those of C++ keep their own types, as far as
/// `capture_error` knows them.
class RemoteError : public Error {
 public:
  RemoteError(const std::string& message, Value details)
      : Error(message), details_(std::make_shared<Value>(std::move(details))) {}

  /// What the callee's `Options::describe_error` gave.
  const Value& details() const { return *details_; }

 private:
  std::shared_ptr<const Value> details_;
};

/// A value that one worker keeps for as long as any living worker has a reference to it. It may be
/// sent to any worker, and the value itself need not be one that can be sent.
class RRef {
 public:
  /// Throws TypeError unless `value` is one.
  explicit RRef(const Value& value);
  operator Value() const;

  WorkerInfo owner() const;
  bool is_owner() const;

  /// A copy of the value, or on its owner the value itself. It waits until the value is made, and
  /// throws what making it threw.
  Value to_here(Timeout timeout = {}) const;

  /// The same, but throws Error on any worker but the owner.
  Value local_value(Timeout timeout = {}) const;

 private:
  std::shared_ptr<const Holding> holding_;
};

struct CallOptions {
  Dict kwargs;
  Timeout timeout;
};

/// A cheap handle on this process's part in a job. Once that has shut down, calls throw Error.
class Worker {
 public:
  explicit Worker(std::shared_ptr<Core> core) : core_(std::move(core)) {}

  /// This worker, or another. They throw std::invalid_argument if there is none.
  WorkerInfo info() const;
  WorkerInfo info(std::string_view name) const;
  WorkerInfo info(int id) const;
  int world_size() const;

  /// Runs the registered `function` on the worker named `to`, which may be this one. The arguments
  /// are copied before it returns. Throws TypeError for one that cannot be sent.
  Value rpc_sync(std::string_view to, const std::string& function, List args = {},
                 CallOptions options = {}) const;
  Future<Value> rpc_async(std::string_view to, const std::string& function, List args = {},
                          CallOptions options = {}) const;

  /// The same, but the result stays there.
  RRef remote(std::string_view to, const std::string& function, List args = {},
              CallOptions options = {}) const;

  /// A reference that this worker owns.
  RRef keep(Value value) const;

  /// How much it holds for others, by which to find a leak.
  struct Holdings {
    std::size_t values;
    std::size_t contexts;
    std::size_t passes;
  };
  Holdings holdings() const;

  const std::shared_ptr<Core>& core() const { return core_; }

 private:
  std::shared_ptr<Core> core_;
};

/// Owns the threads and connections of a worker. Destroying it is `close`.
class Agent : public Worker {
 public:
  /// Throws std::invalid_argument for bad options. Nothing is opened yet.
  explicit Agent(Options options);
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent();

  /// Waits for all workers. Their calls may run before it returns.
  void join() const;

  /// Serves until all workers have called it and no call is left anywhere, and then closes. It also
  /// closes before it throws DistError: after the others have finished if a worker was lost, and at
  /// once if one does not answer or `timeout` passes. Without that it waits while they answer.
  void shutdown(Timeout timeout = {}) const;

  /// Leaves at once. To the others this worker is lost.
  void close() const;
  bool is_closed() const;
};

/// What a registered function is given.
struct Call {
  /// The one that runs it.
  Worker worker;
  int caller = 0;
  List args;
  Dict kwargs;

  /// Whether it came from `remote`, so that its result is not sent now.
  bool is_kept = false;
};

/// What it returns or throws goes back to the caller.
using Function = std::function<Value(const Call&)>;

/// Lets the workers of every job of this process call `function`, from several threads at once.
/// Nothing else can be called. It replaces any of that name.
void register_function(const std::string& name, Function function);

/// A function that returns this frees its thread, and is answered when `result` is done.
Value later(Future<Value> result);

}  // namespace hr::distributed::rpc
