#include "loader/epoch/driver.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/cancellation.h"
#include "base/stage_clock.h"
#include "datapipes/sharding/shard.h"
#include "loader/epoch/pool_executor.h"
#include "loader/work/batch_worker.h"
#include "workers/process_pool.h"
#include "workers/slab_allocator.h"

namespace hr {
namespace {

void close_all(const std::vector<std::weak_ptr<Epoch>>& epochs) {
  for (const std::weak_ptr<Epoch>& weak : epochs) {
    if (const std::shared_ptr<Epoch> epoch = weak.lock()) {
      epoch->close();
    }
  }
}

}  // namespace

Driver::Driver()
    : counts_(std::make_shared<SampleCounts>()),
      time_log_(std::make_shared<TimeLog>()),
      allocator_(std::make_shared<SlabAllocator>(false)) {}

std::shared_ptr<Epoch> Driver::start(Plan plan, Key epoch, Position from, HostKeys keys) {
  const std::int64_t since = monotonic_nanoseconds();
  if (plan.work->pipe != nullptr) {
    check_even(*plan.work->pipe);
  }
  std::unique_ptr<Placer> placer = Placer::of(plan.options, pins_);
  std::shared_ptr<Pool> pool;
  std::shared_ptr<const Plan> previous;
  std::vector<std::weak_ptr<Epoch>> superseded;
  if (plan.options.persistent_workers) {
    const std::scoped_lock lock(mutex_);
    pool = persistent_pool_;
    previous = persistent_plan_;
    superseded.swap(epochs_);
  }
  close_all(superseded);
  const bool kept = pool != nullptr && pool->is_open();
  if (kept) {
    plan.work = previous->work;
    plan.options.num_workers = previous->options.num_workers;
    plan.tuned = previous->tuned;
  }
  std::shared_ptr<AutoWorkers> auto_workers = auto_workers_for(plan);
  if (!kept) {
    const int most = plan.options.num_workers;
    pool = make_pool(plan, auto_workers ? auto_workers->choice(most).setting.workers : most);
  }
  const auto timer = std::make_shared<EpochTimer>(time_log_, plan, since);
  auto shared = std::make_shared<const Plan>(std::move(plan));
  const std::uint64_t pass = ++passes_;
  const bool steady = keys.steady;
  std::unique_ptr<Order> order = make_order(*shared, epoch, from, std::move(keys),
                                            pool_executor(pool, *shared, epoch, pass, timer), pass);
  std::shared_ptr<Epoch> started = share_in_this_process(std::make_unique<Epoch>(
      Epoch::Parts{shared, pool, std::move(order), counts_, pass, steady, epoch, std::move(from),
                   timer, std::move(auto_workers), std::move(placer)}));
  timer->started();

  const std::scoped_lock lock(mutex_);
  std::erase_if(epochs_, [](const auto& weak) { return weak.expired(); });
  epochs_.push_back(started);
  latest_pool_ = pool;
  if (shared->options.persistent_workers) {
    persistent_pool_.swap(pool);
    persistent_plan_.swap(shared);
  }
  return started;
}

bool Driver::has_workers() const {
  const std::scoped_lock lock(mutex_);
  return persistent_pool_ != nullptr && persistent_pool_->is_open();
}

std::vector<int> Driver::worker_pids() const {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Pool> pool = latest_pool_.lock();
  lock.unlock();
  std::vector<int> pids;
  while (pool != nullptr) {
    pids = pool->pids();
    if (std::ranges::find(pids, 0) == pids.end()) {
      break;
    }
    check_cancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return pids;
}

LoaderStats Driver::stats() const {
  LoaderStats stats = counts_->stats();
  time_log_->report(stats);
  return stats;
}

void Driver::close() {
  std::unique_lock lock(mutex_);
  const auto epochs = std::exchange(epochs_, {});
  const auto plan = std::exchange(persistent_plan_, nullptr);
  const auto pool = std::exchange(persistent_pool_, nullptr);
  lock.unlock();
  close_all(epochs);
  if (pool != nullptr) {
    pool->close();
  }
  pins_->sweep();
}

std::shared_ptr<AutoWorkers> Driver::auto_workers_for(const Plan& plan) {
  if (!plan.tuned) {
    return nullptr;
  }
  const std::scoped_lock lock(mutex_);
  if (auto_workers_ == nullptr) {
    auto_workers_ =
        std::make_shared<AutoWorkers>(time_log_, plan.options.prefetch_factor, plan.cgroup);
  }
  return auto_workers_;
}

std::shared_ptr<Pool> Driver::make_pool(const Plan& plan, int at_first) const {
  const LoaderOptions& options = plan.options;
  if (plan.make_pool) {
    return plan.make_pool(plan);
  }
  const Work workers = batch_workers(plan.work);
  if (options.num_workers == 0) {
    return inline_pool(workers, allocator_);
  }
  if (!plan.processes) {
    return thread_pool(workers, options.num_workers, Seconds(options.join_timeout), allocator_,
                       at_first);
  }
  return process_pool(workers,
                      {.workers = options.num_workers,
                       .timeout = Seconds(options.timeout),
                       .join_timeout = Seconds(options.join_timeout),
                       .max_restarts = plan.work->keeps_state ? 0 : options.max_worker_restarts,
                       .dumps_stacks = plan.foreign,
                       .at_first = at_first},
                      plan.launcher);
}

}  // namespace hr
