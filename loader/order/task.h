/// What the loader asks of a worker and what it gets back, as structs and as Values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "loader/plan/work_plan.h"

namespace hr {

struct BatchTask {
  enum class Kind : std::uint8_t {
    keys,     // `items` are keys of a MapPipe
    tickets,  // `items` are packed tickets
    settle,   // the same, to be redeemed and sent back one by one
    pull,     // take the next `count` from this worker's replica
  };

  Kind kind = Kind::keys;
  Key epoch;
  /// Which task of the epoch this is. For `pull`, which pass over the dataset it belongs to.
  std::uint64_t number = 0;
  /// Item i is at `position + i * stride` in the epoch's global order.
  std::uint64_t position = 0;
  std::uint64_t stride = 1;
  List items;
  std::uint64_t count = 0;
  /// For `tickets`: they are only the errors of a batch that was dropped.
  bool drop_last = false;
  /// The keys are indices that need no check. See `Elasticity::items_from`.
  bool unchecked = false;
  /// Its samples are remote.
  bool hinted = false;
  /// The worker that it is tied to, and the one that has been told of it. Not sent.
  int worker = kAnyWorker;
  int expected_by = kAnyWorker;

  Value pack() &&;
  static BatchTask unpack(Value packed);

  /// "sample 812 ('train/n01/x.jpg')" for an item, and the like for the whole of kAllItems.
  std::string name(std::int64_t item, const WorkPlan& work) const;
};

struct BatchResult {
  /// Nothing if no sample was left.
  std::optional<Value> batch;
  /// If not None, the captured error to raise at this batch's turn.
  Value error;
  std::uint64_t samples = 0;
  std::uint64_t replaced = 0;
  std::vector<BadSample> bad;
  /// The worker's replica has no more.
  bool exhausted = false;
  /// What `Guest::save` gave after it, or None.
  Value dataset;
  /// It was never meant to give a batch.
  bool dropped = false;

  Value pack() &&;
  static BatchResult unpack(Value packed);
};

}  // namespace hr
