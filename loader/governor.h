/// Watches a running loader for its tuner. What it has learned lasts from epoch to epoch.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "loader/meter.h"
#include "loader/tuner.h"
#include "workers/pool.h"

namespace hr {

/// Safe between threads.
class Governor {
 public:
  struct Orders {
    Setting setting;
    /// The bytes of finished batches that may pile up behind a slow one.
    std::uint64_t stretch_memory = 0;

    friend bool operator==(const Orders&, const Orders&) = default;
  };

  /// `cgroup` is where the limits are read.
  Governor(std::shared_ptr<const Meter> meter, int prefetch_factor, std::string cgroup);

  /// For an epoch that starts.
  Orders orders(int most_workers) const;

  /// After each batch. It costs a look at the clock, except a few times a second.
  Orders review(const Pool& pool, int most_workers, std::uint64_t batch_memory);

 private:
  Orders capped(int most_workers) const;
  void observe(const Totals& recent, const Pool& pool, int most_workers,
               std::uint64_t batch_memory);

  const std::shared_ptr<const Meter> meter_;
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
