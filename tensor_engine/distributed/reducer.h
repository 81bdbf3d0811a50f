/// Averages a model's gradients over the ranks, bucket by bucket, while its backward pass runs.
///
///   check_replicas(world, model.named_parameters());
///   copy_from_first(world, model.parameters());
///   Reducer reducer(world, model.named_parameters());
///   const Tensor loss = criterion(model(input));
///   reducer.after_forward({loss});
///   loss.backward();
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "tensor_engine/api/named_tensors.h"
#include "tensor_engine/distributed/process_group.h"

namespace hr::distributed {

struct GradBucket {
  std::size_t index = 0;
  bool is_last = false;

  /// This rank's gradients of `parameters`, one after another and each laid out as its parameter.
  Tensor buffer;
  std::vector<Tensor> parameters;

  /// Views of `buffer`.
  std::vector<Tensor> gradients() const;
};

/// Gives what the bucket's gradients are to be, as a tensor like its buffer, which it may write to.
using CommHook = std::function<Future<Tensor>(const GradBucket&)>;

struct ReducerOptions {
  std::size_t bucket_bytes = 25 << 20;

  /// Allows a pass to miss parameters, at the price of a small all_reduce. One that all ranks miss
  /// keeps its `grad`. Without this, the pass throws an Error that names them.
  bool find_unused_parameters = false;
};

/// One thread at a time may use it and run its passes. A `grad` becomes a part of its bucket, which
/// is used again only if nobody else holds it.
class Reducer {
 public:
  /// It looks after those of `parameters` that require grad, which must agree between the ranks.
  Reducer(ProcessGroup group, const NamedTensors& parameters, const ReducerOptions& options = {});

  /// If `reduce`, a pass through `outputs` averages all that has been accumulated, and ends when
  /// that is done. Otherwise the next pass only accumulates. Throws Error if a parameter that was
  /// left out has come to require grad.
  void after_forward(const std::vector<Tensor>& outputs, bool reduce = true);

  /// In place of the average. Throws Error if there is one already.
  void set_hook(CommHook hook);

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace hr::distributed
