#include "loader/tuning/auto_workers.h"

#include <algorithm>
#include <utility>

#include "base/cgroup.h"
#include "base/cpu_count.h"
#include "base/stage_clock.h"
#include "workers/procfs.h"

namespace hr {
namespace {

/// In nanoseconds, the least time that an observation covers: of a new setting, and of an old one.
constexpr std::int64_t kFirstLook = 50'000'000;
constexpr std::int64_t kLaterLook = 250'000'000;
/// Reading a large process's memory map takes a while, and must stay a small share of the time.
constexpr std::int64_t kTimeForCost = 500;

/// A thread's stack and scratch memory, roughly. They cannot be told from the program's.
constexpr std::uint64_t kThreadMemory = std::uint64_t{16} << 20;

}  // namespace

AutoWorkers::AutoWorkers(std::shared_ptr<const TimeLog> time_log, int prefetch_factor,
                         std::string cgroup)
    : time_log_(std::move(time_log)), cgroup_(std::move(cgroup)), tuner_(prefetch_factor) {}

AutoWorkers::Choice AutoWorkers::choice(int most_workers) const {
  const std::scoped_lock lock(mutex_);
  return capped(most_workers);
}

AutoWorkers::Choice AutoWorkers::review(const Pool& pool, int most_workers,
                                        std::uint64_t batch_memory) {
  const std::scoped_lock lock(mutex_);
  const std::int64_t now = monotonic_nanoseconds();
  if (now < next_look_) {
    return capped(most_workers);
  }
  const Totals totals = time_log_->totals();
  const Totals recent = totals.since(seen_);
  const Setting before = tuner_.setting();
  // Workers tend to finish together, so only whole rounds of them tell a rate.
  const std::int64_t rounds = settling_ ? 1 : before.workers == 1 ? 2 : 4;
  if (recent.calls < rounds * before.workers) {
    return capped(most_workers);
  }
  seen_ = totals;
  if (settling_) {
    settling_ = !std::ranges::all_of(pool.standings(), &Standing::started);
    next_look_ = now + kFirstLook;
  } else {
    observe(recent, pool, most_workers, batch_memory);
    settling_ = tuner_.setting() != before;
    const std::int64_t cost = monotonic_nanoseconds() - now;
    next_look_ = settling_ ? now : now + std::max(kLaterLook, kTimeForCost * cost);
  }
  return capped(most_workers);
}

AutoWorkers::Choice AutoWorkers::capped(int most_workers) const {
  const Setting& setting = tuner_.setting();
  return {{std::min(setting.workers, most_workers), setting.prefetch_factor}, stretch_memory_};
}

void AutoWorkers::observe(const Totals& recent, const Pool& pool, int most_workers,
                          std::uint64_t batch_memory) {
  const double seconds = recent.loop - recent.starting;
  if (seconds <= 0) {
    return;
  }
  const std::vector<int> pids = pool.pids();
  const std::uint64_t free = available_memory(cgroup_);
  stretch_memory_ = free / 4;
  tuner_.observe({.batches_per_second = static_cast<double>(recent.calls) / seconds,
                  .waiting = recent.waiting_share(),
                  .busy = recent.busy_share(),
                  .ordering = recent.order_share(),
                  .batch_memory = batch_memory,
                  .worker_memory = pids.empty() ? kThreadMemory : private_memory(pids.front()),
                  .free_memory = free,
                  .most_workers = std::min(most_workers, usable_cpu_count(cgroup_))});
}

}  // namespace hr
