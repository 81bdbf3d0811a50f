/// How a worker says where its time went: in a note at the end of some of its results.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "datapipes/model/stage.h"
#include "workers/pool.h"

namespace hr {

/// Times are in nanoseconds.
struct TaskTimes {
  int worker = 0;
  std::int64_t start = 0;
  std::int64_t duration = 0;
  /// The tasks that this one stands for, itself included, and their estimated time.
  std::int64_t tasks = 0;
  std::int64_t all = 0;

  /// Fewer tasks are taken apart: for how many this one stands, or 0; its time on a core; and its
  /// time in each Activity and then each of the `timed_stages`.
  std::int64_t parts_weight = 0;
  std::int64_t on_core = 0;
  std::vector<std::int64_t> parts = {};

  /// Removes the note from what a timed worker returned, if it has one.
  static std::optional<TaskTimes> take(Value& result);
};

/// Those that have a time of their own, alike in every process. `pipe` may be null.
std::vector<const Stage*> timed_stages(const Stage* pipe);

/// The results of `worker` must be lists that do not end in a tuple.
std::unique_ptr<Worker> timed_worker(std::unique_ptr<Worker> worker, int index, const Stage* pipe);

}  // namespace hr
