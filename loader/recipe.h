/// The work side of a loader: all that a worker needs to turn a task into a batch.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "datapipes/model/stage.h"
#include "loader/options.h"
#include "workers/pool.h"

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

struct Recipe {
  /// Null for an iterable dataset, of which each worker's guest has a replica.
  StagePtr pipe;
  /// Empty if there is no Python to run. It may return null.
  std::function<std::unique_ptr<Guest>(const WorkerIdentity&)> guest;
  /// How a task's samples become what is delivered.
  enum class Form : std::uint8_t { single, list, collated } form = Form::collated;
  Collate collate;
  /// If set, makes the batch of a `list`, or converts a `single`.
  std::function<Value(Value)> finish;
  std::function<OnError(const std::exception_ptr&)> on_error;
  /// Whether any sample of the dataset may fill a hole. Not so where a sampler picks a split.
  bool replace_from_dataset = false;
  /// Whether a batch that lost all its samples must be replaced, for other ranks' sake.
  bool even = false;
  /// Whether each worker's dataset has a state of its own, which ties batches to workers in turn.
  bool keeps_state = false;
  /// Whether collation leaves the floats of images for a GPU to compute.
  bool keeps_levels = false;
  /// False only in order to measure what timing costs.
  bool timed = true;
};

/// Makes the workers that follow `recipe`.
Work work_of(std::shared_ptr<const Recipe> recipe);

}  // namespace hr
