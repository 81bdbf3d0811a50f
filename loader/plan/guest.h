/// What a host language, which is Python, does inside a worker. python/bindings/guest.cpp has it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/philox.h"
#include "value/value.h"

namespace hr {

/// One worker's pass over an opaque iterable dataset.
class Replica {
 public:
  virtual ~Replica() = default;
  virtual std::optional<Value> next() = 0;

  /// Whether `next` can be called again after it threw. A Python generator cannot.
  virtual bool survives_errors() const = 0;
};

/// The host language's part in one worker. It lives as long as the worker does, on its thread.
class Guest {
 public:
  virtual ~Guest() = default;

  /// Runs one task. `key` depends on the seed, the epoch and the batch, never on the worker.
  virtual Value perform(Key key, const std::function<Value()>& task) = 0;

  /// Called before each pass over an iterable dataset.
  virtual std::unique_ptr<Replica> open_replica(Key epoch) = 0;

  /// Where this worker's dataset stands, after a task. Of a replica, so many items have been
  /// `pulled` in this pass, which may have `ended`.
  virtual Value save(std::int64_t pulled, bool ended) = 0;
};

}  // namespace hr
