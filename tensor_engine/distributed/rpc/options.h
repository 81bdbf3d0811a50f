/// How a worker joins its job.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "tensor_engine/distributed/future.h"
#include "value/error_value.h"

namespace hr::distributed::rpc {

struct Options {
  /// Unique in the job.
  std::string name;

  /// -1 takes the launcher's. See base/launch.h.
  int rank = -1;
  int world_size = -1;

  /// Where rank 0 listens. By default the launcher's host, which is loopback unless it names
  /// another, and its port plus 2, since a process group may use the two before.
  std::string host;
  std::uint16_t port = 0;

  /// At least 16 bytes, the same on all workers. By default $HEADRACE_RPC_SECRET.
  std::string secret;

  /// For joining, and for each call that gives none.
  Seconds timeout{60};

  /// How many calls run at once before others queue. See Note [A pool that cannot deadlock].
  int threads = 16;

  /// The same on all workers.
  std::uint64_t max_message_bytes = std::uint64_t{1} << 30;

  /// For a host language. Each thread that runs calls spends its life inside `around_thread`, and
  /// `describe_error` gives the plain value that a caller finds in its RemoteError.
  std::function<void(const std::function<void()>& life)> around_thread;
  std::function<Value(const ForeignError&)> describe_error;
};

}  // namespace hr::distributed::rpc
