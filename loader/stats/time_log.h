/// Where a loader's time has gone, over all its epochs.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "loader/plan/options.h"
#include "loader/stats/diagnosis.h"
#include "loader/stats/timed_worker.h"
#include "loader/stats/timeline.h"

namespace hr {

/// Safe between threads. Times are in nanoseconds; see `TimingBudget` for events that stand for
/// others.
class TimeLog {
 public:
  /// A call that the loop made to the loader.
  struct Call {
    enum class Kind : std::uint8_t { start, first, later };

    Kind kind = Kind::later;
    std::int64_t start = 0;
    std::int64_t duration = 0;
    /// For all the calls that it stands for: their number, the time in them, the part of that
    /// which went on converting, and the time since the last timed call ended.
    std::int64_t calls = 0;
    std::int64_t waited = 0;
    std::int64_t converting = 0;
    std::int64_t loop = 0;
  };

  TimeLog();

  /// The number by which `add_task` knows a part of the work. An Activity's is its own.
  std::uint32_t part_named(const std::string& name, bool foreign);

  void set_up(const Setup& setup);
  void add_call(const Call& call, int workers);
  void add_order(std::int64_t start, std::int64_t duration, std::int64_t all);
  /// `parts` numbers those of `times`.
  void add_task(const TaskTimes& times, const std::vector<std::uint32_t>& parts);

  Totals totals() const;

  /// Fills in the fields that are about time and workers.
  void report(LoaderStats& stats) const;
  void trace(const std::string& path) const;

 private:
  struct Part {
    std::string name;
    bool foreign = false;
    /// In the tasks that were taken apart. Only its share of all parts' has a meaning.
    double time = 0;
  };

  mutable std::mutex mutex_;
  Totals totals_;
  Setup setup_;
  std::vector<Part> parts_;
  double on_core_ = 0;
  Timeline timeline_;
  mutable std::optional<int> cores_;
};

}  // namespace hr
