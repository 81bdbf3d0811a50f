/// Workers as processes, which can be killed when they hang and replaced when they die.
#pragma once

#include <memory>
#include <optional>

#include "workers/launcher.h"
#include "workers/pool.h"

namespace hr {

struct ProcessPoolOptions {
  int workers = 1;
  /// For each task and each worker's start; 0 for none. Time during which this process is
  /// stopped, or the worker is under a debugger, does not count.
  Seconds timeout{0};
  Seconds join_timeout{5};
  /// How many workers may be replaced before a death or a timeout fails the pool. A task that is
  /// tied to one worker cannot be redone, since that worker's state is lost.
  int max_restarts = 0;
  /// Whether workers write their stack on `stack_signal()`.
  bool dumps_stacks = false;
  /// If given, only so many are started until the pool is resized.
  std::optional<int> at_first = {};
};

/// Starts the template from the calling thread, which may end while the pool lives on.
std::unique_ptr<Pool> process_pool(const Work& work, const ProcessPoolOptions& options,
                                   std::shared_ptr<Launcher> launcher = nullptr);

}  // namespace hr
