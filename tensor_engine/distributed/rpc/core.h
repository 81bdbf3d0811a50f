/// One worker's machinery: it sends requests, matches answers to them, and hands on what arrives.
/// The transport's thread runs no user's code, and destroys no user's value.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

#include "tensor_engine/distributed/rpc/mesh.h"
#include "tensor_engine/distributed/rpc/message.h"
#include "tensor_engine/distributed/rpc/passes.h"
#include "tensor_engine/distributed/rpc/pool.h"
#include "tensor_engine/distributed/rpc/references.h"
#include "tensor_engine/distributed/rpc/rpc.h"

namespace hr::distributed::rpc {

/// What a thread hands down to the calls that it makes.
struct Ambient {
  std::shared_ptr<Context> context;
  int depth = 0;
};

/// This thread's.
Ambient& ambient();

/// Replaces it until the end of the scope.
class AmbientScope {
 public:
  explicit AmbientScope(Ambient inner) : outer_(std::exchange(ambient(), std::move(inner))) {}
  AmbientScope(const AmbientScope&) = delete;
  AmbientScope& operator=(const AmbientScope&) = delete;
  ~AmbientScope() { ambient() = std::move(outer_); }

 private:
  Ambient outer_;
};

/// What it takes to answer a request.
struct Asker {
  int rank = 0;
  Id request = 0;
  /// In which to serve it.
  Ambient ambient;
};

struct Request {
  /// "the call of 'f'", for errors.
  std::string what;
  Timeout timeout;

  /// Its future has no callback that waits or is a user's, so the transport's thread may complete
  /// it.
  bool is_private = false;
};

class Core final : public std::enable_shared_from_this<Core>, private Mesh::Events {
 public:
  explicit Core(Options given);

  /// Throws Error after `close`, and in a forked child. Call it before taking any lock.
  void check_open();
  bool is_inherited() { return mesh.transport().is_inherited(); }

  /// Throws std::invalid_argument unless it is positive and finite.
  Seconds checked(Timeout timeout) const;

  /// Throws DataError unless it is a rank of this job.
  int rank_in(std::int64_t number) const;

  Id next_id() { return ++last_id_ * kMostWorkers + options.rank; }

  /// The parts of the answer. What cannot be sent is thrown at once.
  Future<List> request(int to, Message message, Request how);

  /// Of a message that is not answered.
  void note(int to, Kind kind, List parts);

  /// Sends the parts that `make` gives, or else what it throws.
  void answer(const Asker& asker, const std::function<List()>& make);

  /// Runs `task` on the pool, in the asker's ambient.
  void serve(const Asker& asker, Pool::Task task);

  bool has_losses();
  void shutdown(Timeout timeout);
  void close();
  bool is_closed() const { return closed_; }

  const Options options;
  Pool pool;
  References references;
  Passes passes;
  Mesh mesh;

 private:
  struct Pending {
    int to;
    Kind kind;
    Request how;
    Deadline deadline;
    Ambient ambient;
    Promise<List> promise;
  };
  using Pendings = std::vector<Pending>;

  /// A message that nothing can refuse any more.
  struct Parcel {
    Buffer frame;
    ReferenceList references;
  };

  /// What a worker does, to those who wait to shut down.
  enum class Activity : std::uint8_t { working, running_unasked, idle };

  void received(int from, std::string_view frame) override;
  void lost(int rank, const std::string& why) override;
  void woken() override;

  Parcel wrap(Message message, Context* context);
  void send(int to, Parcel parcel);
  void take_answer(int from, Message message);
  void complete(Pending pending, List parts, std::exception_ptr error);
  Pendings take_pending(const std::function<bool(const Pending&)>& which);
  std::exception_ptr loss_error(const Pending& pending, const std::string& why) const;

  // These are in shutdown.cpp.
  List status();
  void await_rest(Deadline deadline);
  std::optional<List> poll(int rank, Deadline deadline);
  void finish(const std::string& trouble);

  std::atomic<Id> last_id_ = 0;
  std::atomic<bool> closed_ = false;
  std::atomic<bool> leaving_ = false;
  std::mutex closing_;

  /// Done when the whole job has come to rest, with what went wrong on the way.
  Promise<std::string> finished_;

  /// Guards what follows.
  std::mutex mutex_;
  std::unordered_map<Id, Pending> pending_;
  Deadline alarm_ = kNever;
  /// Why each was lost.
  std::map<int, std::string> losses_;
};

/// Serves a `call` or a `remote`. It is in calls.cpp.
void serve_call(Core& core, const Asker& asker, Message message);

}  // namespace hr::distributed::rpc
