/// Workers that something else starts and reaches, such as a cluster's scheduler.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/buffer.h"
#include "workers/pool.h"

namespace hr {

/// The line to one worker. It is used on one thread, and destroying it ends the worker.
class Relay {
 public:
  struct Reply {
    enum class Kind : std::uint8_t { pending, answered, lost };

    Kind kind = Kind::pending;
    /// The wire form of `[result, captured error]`; or why the worker was lost.
    Buffer bytes;
  };

  virtual ~Relay() = default;

  /// Takes the wire form of a task's payload.
  virtual void send(const std::string& task) = 0;

  /// Waits a moment for the reply to the last task, or before any, for the worker to start. Throws
  /// what the worker threw while starting.
  virtual Reply poll() = 0;
};

struct RelayOptions {
  int workers = 1;
  /// For each task, or 0 for none.
  Seconds timeout{};
  Seconds join_timeout{5};
  /// How many workers may be replaced. The task of one that is lost is done again by its successor.
  int max_restarts = 0;
};

/// `connect` is given a worker's index, on that worker's thread.
std::unique_ptr<Pool> relay_pool(std::function<std::unique_ptr<Relay>(int)> connect,
                                 const RelayOptions& options);

}  // namespace hr
