#include "loader/driver.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "base/cancellation.h"
#include "workers/process_pool.h"
#include "workers/slab_allocator.h"

namespace hr {
namespace {

std::unique_ptr<Order> order_for(const Plan& plan, Key epoch, HostKeys keys,
                                 const std::shared_ptr<Pool>& pool, std::uint64_t pass) {
  const StagePtr& pipe = plan.recipe->pipe;
  const int workers = plan.options.num_workers;
  if (pipe == nullptr) {
    return replica_order(workers, plan.counting, epoch, pass, plan.options.in_order);
  }
  if (as_map(*pipe) == nullptr) {
    return ticket_order(pipe, plan.counting, epoch,
                        pool_executor(pool, *pipe, epoch, pass, workers));
  }
  if (!keys.batches) {
    keys.batches = key_batches(plan.batch_sampler(), sampler_key(epoch));
  }
  return key_order(std::move(keys.batches), epoch, keys.rank, keys.world_size);
}

void close_all(const std::vector<std::weak_ptr<Epoch>>& epochs) {
  for (const std::weak_ptr<Epoch>& weak : epochs) {
    if (const std::shared_ptr<Epoch> epoch = weak.lock()) {
      epoch->close();
    }
  }
}

}  // namespace

Driver::Driver()
    : ledger_(std::make_shared<Ledger>()), allocator_(std::make_shared<SlabAllocator>(false)) {}

std::shared_ptr<Epoch> Driver::start(Plan plan, Key epoch, HostKeys keys) {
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
  if (pool != nullptr && pool->is_open()) {
    plan.recipe = previous->recipe;
    plan.options.num_workers = previous->options.num_workers;
  } else {
    pool = make_pool(plan);
  }
  auto shared = std::make_shared<const Plan>(std::move(plan));
  const std::uint64_t pass = ++passes_;
  const bool steady = keys.steady;
  std::shared_ptr<Epoch> started = share_in_this_process(std::make_unique<Epoch>(
      Epoch::Parts{shared, pool, order_for(*shared, epoch, std::move(keys), pool, pass), ledger_,
                   pass, steady}));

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
}

std::shared_ptr<Pool> Driver::make_pool(const Plan& plan) const {
  const LoaderOptions& options = plan.options;
  const Work work = work_of(plan.recipe);
  if (options.num_workers == 0) {
    return inline_pool(work, allocator_);
  }
  if (!plan.processes) {
    return thread_pool(work, options.num_workers, Seconds(options.join_timeout), allocator_);
  }
  return process_pool(work,
                      {.workers = options.num_workers,
                       .timeout = Seconds(options.timeout),
                       .join_timeout = Seconds(options.join_timeout),
                       .max_restarts = plan.recipe->pipe ? options.max_worker_restarts : 0,
                       .dumps_stacks = plan.foreign},
                      plan.launcher);
}

}  // namespace hr
