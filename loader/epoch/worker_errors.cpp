#include "loader/epoch/worker_errors.h"

#include <fmt/core.h>

#include "base/error.h"
#include "loader/order/task.h"
#include "value/error_value.h"

namespace hr {
namespace {

std::string who(const Standing& standing) {
  return standing.pid == 0 ? fmt::format("worker {}", standing.worker)
                           : fmt::format("worker {} (pid {})", standing.worker, standing.pid);
}

std::string where(const Standing& standing, const WorkPlan& work) {
  if (!standing.started) {
    return "while starting";
  }
  if (!standing.task) {
    return "while idle";
  }
  return "on " + BatchTask::unpack(*standing.task).name(standing.item, work);
}

}  // namespace

void throw_failure(const Failure& failure, const WorkPlan& work, const LoaderOptions& options) {
  if (failure.kind == Failure::Kind::broken) {
    throw WorkerDied(failure.cause);
  }
  if (failure.kind == Failure::Kind::start_error) {
    Value error = failure.error;
    add_note(error, "while " + who(failure.standing) + " was starting");
    throw_captured(error);
  }
  const bool timeout = failure.kind == Failure::Kind::timeout;
  std::string message =
      timeout ? fmt::format("{} passed the timeout of {:g} s {}, and was killed.",
                            who(failure.standing), options.timeout, where(failure.standing, work))
              : fmt::format("{} {} {}.", who(failure.standing), failure.cause,
                            where(failure.standing, work));
  if (failure.repeated) {
    message += " The same sample has now ended a worker twice, so it is not tried again.";
  } else if (timeout && !failure.cause.empty()) {
    message += " " + failure.cause;
  } else if (work.pipe == nullptr && options.max_worker_restarts > 0) {
    message += " The worker of an IterableDataset cannot be restarted.";
  } else if (work.keeps_state && options.max_worker_restarts > 0) {
    message += " The worker of a dataset that has a state_dict cannot be restarted.";
  } else if (options.max_worker_restarts > 0) {
    message +=
        fmt::format(" All of max_worker_restarts={} were used.", options.max_worker_restarts);
  }
  if (!failure.stack.empty()) {
    message += "\nWhere it was:\n" + failure.stack;
  }
  if (timeout) {
    throw WorkerTimeout(message);
  }
  throw WorkerDied(message);
}

std::string describe_standings(const std::vector<Standing>& standings, const WorkPlan& work) {
  std::string text;
  for (const Standing& standing : standings) {
    text += "\n  " + who(standing);
    text += !standing.started ? " is still starting"
            : !standing.task  ? " is idle"
                              : fmt::format(" is {}, {:.0f} s into its task", where(standing, work),
                                            standing.busy_for.count());
  }
  return text;
}

}  // namespace hr
