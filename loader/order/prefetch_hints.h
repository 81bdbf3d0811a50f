/// Has the remote bytes of tasks fetched before a worker starts on them.
#pragma once

#include <memory>
#include <vector>

#include "loader/order/task.h"
#include "loader/plan/plan.h"

namespace hr {

/// Calls `expect` for the task's samples, in the process that will read them: only there does a
/// source come to know where they lie.
void expect_all(const BatchTask& task, const Stage& pipe, const std::vector<const Stage*>& stages);

/// Used by one thread at a time.
class Hints {
 public:
  Hints(const Plan& plan, std::weak_ptr<Pool> pool);

  /// Whether the pipe is known to read remote data. Until it is, a few samples of some of the
  /// tasks that this is shown are looked at, which costs local data next to nothing.
  bool needed_for(const BatchTask& task);
  bool remote() const { return remote_; }

  /// Starts the requests where the tasks will run, and sets their `expected_by`.
  void give(const std::vector<BatchTask*>& tasks) const;

 private:
  StagePtr pipe_;
  std::vector<const Stage*> stages_;
  std::weak_ptr<Pool> pool_;
  /// Whether the workers are in other processes.
  bool apart_;
  bool remote_ = false;
  std::uint64_t shown_ = 0;
};

}  // namespace hr
