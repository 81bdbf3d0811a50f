/// Batches in place of those whose every sample was bad, where all ranks must have as many.
#pragma once

#include <functional>
#include <memory>

#include "loader/order/task.h"
#include "loader/plan/plan.h"

namespace hr {

/// It chooses among the first samples of the epoch, which a resumed run can read again.
class StandIns {
 public:
  using Perform = std::function<BatchResult(BatchTask)>;

  StandIns(std::shared_ptr<const Plan> plan, Key epoch) : plan_(std::move(plan)), epoch_(epoch) {}

  /// Gives `emptied`, the result of task `number`, a batch. Throws DataError if there is none.
  void fill(BatchResult& emptied, std::uint64_t number, const Perform& perform);

 private:
  void gather();

  std::shared_ptr<const Plan> plan_;
  Key epoch_;
  BatchTask spares_;
};

}  // namespace hr
