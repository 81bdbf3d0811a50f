/// The part of a plan that workers get: all that they need to turn a task into a batch.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "datapipes/model/stage.h"
#include "loader/plan/guest.h"
#include "loader/plan/options.h"
#include "workers/pool.h"

namespace hr {

struct WorkPlan {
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

/// Whether no field is padded, kept or optional, so that a dataset may stack a batch by itself.
inline bool is_strict(const Collate& rules) {
  return rules.pad.empty() && rules.keep.empty() && rules.optional.empty();
}

}  // namespace hr
