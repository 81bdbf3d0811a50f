/// Keeps the cost of timing a run of events to a fixed share of the time that they take.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "base/stage_clock.h"

namespace hr {

/// Slow events are all timed. Of quick ones, one stands for those since the last that was.
/// Times are in nanoseconds. `due` may be called from any thread, and `pay` from one at a time.
class TimingBudget {
 public:
  explicit TimingBudget(bool on) : left_(on ? 1 : INT64_MAX) {}

  /// Counts an event. Returns 0 if it is not to be timed, and else how many it stands for.
  std::int64_t due() {
    // A lost count does no harm, and an atomic decrement would cost more than all else here.
    const std::int64_t left = left_.load(std::memory_order_relaxed) - 1;
    left_.store(left, std::memory_order_relaxed);
    return left > 0 ? 0 : stride_.load(std::memory_order_relaxed);
  }

  /// Time counts from `now`.
  void restart(std::int64_t now) { last_ = now; }

  /// A timed event has ended `now`, and timing it has cost `cost`. Returns the time since the last
  /// one ended, which is the most that the events it stands for can have taken.
  std::int64_t pay(std::int64_t now, std::int64_t cost) {
    const std::int64_t span = std::max<std::int64_t>(now - last_, 0);
    last_ += span;
    const std::int64_t earned = span / kTimeForCost;
    credit_ = std::min(credit_ + earned, kMostCredit) - cost;
    std::int64_t stride = 1;
    if (credit_ < 0) {
      stride = 1 - credit_ * stride_ / std::max<std::int64_t>(earned, 1);
      // Uneven, so as not to keep step with the workers' turns.
      stride = std::min(stride, kLongestStride) + (now >> 6) % 3;
    }
    stride_.store(stride, std::memory_order_relaxed);
    left_.store(stride, std::memory_order_relaxed);
    return span;
  }

 private:
  /// A loader without workers has four budgets on one thread.
  static constexpr std::int64_t kTimeForCost = 1500;
  static constexpr std::int64_t kMostCredit = 200'000;
  static constexpr std::int64_t kLongestStride = 2048;

  std::atomic<std::int64_t> left_;
  std::atomic<std::int64_t> stride_ = 1;
  std::int64_t credit_ = 10'000;
  std::int64_t last_ = monotonic_nanoseconds();
};

}  // namespace hr
