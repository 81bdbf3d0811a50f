#include "workers/pool.h"

#include <csignal>

#include "base/cancellation.h"

namespace hr {

void TaskContext::at(std::int64_t item) const {
  item_.store(item, std::memory_order_relaxed);
  check_cancelled();
}

int stack_signal() {
  // Not SIGUSR1 or 2, which schedulers and datasets use.
  return SIGRTMIN + 7;
}

}  // namespace hr
