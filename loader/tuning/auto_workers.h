/// `num_workers="auto"`: shows a Tuner how a running loader does, from epoch to epoch.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "loader/stats/time_log.h"
#include "loader/tuning/tuner.h"
#include "workers/pool.h"

namespace hr {

/// Safe between threads.
class AutoWorkers {
 public:
  struct Choice {
    Setting setting;
    /// The bytes of finished batches that may pile up behind a slow one.
    std::uint64_t stretch_memory = 0;

    friend bool operator==(const Choice&, const Choice&) = default;
  };

  /// `cgroup` is where the limits are read.
  AutoWorkers(std::shared_ptr<const TimeLog> time_log, int prefetch_factor, std::string cgroup);

  /// For an epoch that starts.
  Choice choice(int most_workers) const;

  /// After each batch. It costs a look at the clock, except a few times a second.
  Choice review(const Pool& pool, int most_workers, std::uint64_t batch_memory);

 private:
  Choice capped(int most_workers) const;
  void observe(const Totals& recent, const Pool& pool, int most_workers,
               std::uint64_t batch_memory);

  const std::shared_ptr<const TimeLog> time_log_;
  const std::string cgroup_;
  mutable std::mutex mutex_;
  Tuner tuner_;
  std::uint64_t stretch_memory_ = 0;
  Totals seen_;
  std::int64_t next_look_ = 0;
  /// Whether the setting is so new that what has happened since says nothing of it.
  bool settling_ = true;
};

}  // namespace hr
