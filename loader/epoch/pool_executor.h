/// Lets the stages of the order side have work done by the pool.
#pragma once

#include <memory>

#include "loader/plan/plan.h"
#include "loader/stats/epoch_timer.h"

namespace hr {

/// Redeems the tickets of `plan`'s stages on `pool`, as tasks of `group`.
std::unique_ptr<Executor> pool_executor(const std::weak_ptr<Pool>& pool, const Plan& plan,
                                        Key epoch, std::uint64_t group,
                                        std::shared_ptr<EpochTimer> timer);

}  // namespace hr
