/// The order side of a loader: what decides the tasks of one epoch.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "loader/task.h"

namespace hr {

class Order {
 public:
  virtual ~Order() = default;

  /// Nothing once the epoch has no more.
  virtual std::optional<BatchTask> next() = 0;

  /// Whether `next` reads files, and so belongs on a thread of its own. Others run on the
  /// consumer's, which is where a Python sampler expects to be called.
  virtual bool reads() const { return false; }

  /// Told of each result that is taken, in that order, unless it `reads`.
  virtual void taken(int /*worker*/, const BatchResult& /*result*/) {}
};

/// How samples are counted out. Unbatched, the size is 1.
struct Counting {
  std::uint64_t batch_size = 1;
  bool drop_last = false;
};

/// The keys of each batch in turn, then nothing.
using KeyBatches = std::function<std::optional<List>()>;

/// The key of a loader's own sampler. No stage of a pipe orders by the same one.
inline Key sampler_key(Key epoch) {
  return epoch.fold(UINT64_MAX - 1);
}

KeyBatches key_batches(BatchSampler sampler, Key epoch);

/// A rank's k-th key is at position `k * world_size + rank` of the epoch.
std::unique_ptr<Order> key_order(KeyBatches batches, Key epoch, std::uint64_t rank = 0,
                                 std::uint64_t world_size = 1);

/// Stages that regroup have their work done by `executor`.
std::unique_ptr<Order> ticket_order(StagePtr pipe, Counting counting, Key epoch,
                                    std::unique_ptr<Executor> executor);

/// Reads the workers' replicas round robin, or, if not `in_order`, whichever is least behind.
/// `pass` must differ from that of any earlier order for the same workers.
std::unique_ptr<Order> replica_order(int workers, Counting counting, Key epoch, std::uint64_t pass,
                                     bool in_order);

/// Has the stages of `pipe` redeem their tickets on `pool`, as tasks of `group`.
std::unique_ptr<Executor> pool_executor(std::weak_ptr<Pool> pool, const Stage& pipe, Key epoch,
                                        std::uint64_t group, int workers);

}  // namespace hr
