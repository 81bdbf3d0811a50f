/// What outlives an epoch: persistent workers, recycled memory, statistics.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "loader/epoch/epoch.h"
#include "workers/origin.h"

namespace hr {

/// Shares `object` so that it is leaked, not destroyed, if its last owner is in a forked child:
/// its threads are not there to be joined, and its workers are not the child's to stop.
template <class T>
std::shared_ptr<T> share_in_this_process(std::unique_ptr<T> object) {
  return {object.release(), [origin = Origin()](T* owned) {
            if (origin.is_here()) {
              delete owned;
            }
          }};
}

/// Safe between threads. In a forked child it must be replaced, not used.
class Driver {
 public:
  Driver();

  /// Throws std::invalid_argument if the ranks of an even shard might get unequal numbers of
  /// batches. Persistent workers go on with the plan that started them, and their last epoch is
  /// closed.
  std::shared_ptr<Epoch> start(Plan plan, Key epoch, Position from = {}, HostKeys keys = {});

  /// Whether `start` would find persistent workers waiting.
  bool has_workers() const;

  /// Of the latest epoch. Waits for processes that are still being started.
  std::vector<int> worker_pids() const;

  LoaderStats stats() const;
  void trace(const std::string& path) const { time_log_->trace(path); }

  /// Ends every epoch and worker. A later `start` begins anew.
  void close();

 private:
  /// Null unless the plan is tuned.
  std::shared_ptr<AutoWorkers> auto_workers_for(const Plan& plan);
  std::shared_ptr<Pool> make_pool(const Plan& plan, int at_first) const;

  std::shared_ptr<SampleCounts> counts_;
  std::shared_ptr<TimeLog> time_log_;
  std::shared_ptr<Allocator> allocator_;
  std::shared_ptr<SlabPins> pins_ = std::make_shared<SlabPins>();
  mutable std::mutex mutex_;  // never held while a Value dies, which may need Python's lock
  std::shared_ptr<const Plan> persistent_plan_;
  std::shared_ptr<Pool> persistent_pool_;
  std::shared_ptr<AutoWorkers> auto_workers_;
  std::weak_ptr<Pool> latest_pool_;
  std::vector<std::weak_ptr<Epoch>> epochs_;
  std::atomic<std::uint64_t> passes_ = 0;
};

}  // namespace hr
