/// A loader's counts of batches and samples, and its bad samples, over all its epochs.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <unordered_set>

#include "loader/order/task.h"

namespace hr {

/// Safe between threads.
class SampleCounts {
 public:
  using Warn = std::function<void(const std::string&)>;

  /// Counts a result at its turn, and warns of each bad sample the first time it is seen.
  void record(const BatchResult& result, const Warn& warn);
  void add_tally(Tally tally);
  void add_restarts(int count);
  LoaderStats stats() const;

 private:
  mutable std::mutex mutex_;
  LoaderStats stats_;
  std::unordered_set<std::string> seen_;
};

}  // namespace hr
