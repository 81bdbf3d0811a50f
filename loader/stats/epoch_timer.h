/// Times one epoch for the loader's TimeLog: the loop's calls, the order side and the tasks.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "loader/plan/plan.h"
#include "loader/stats/time_log.h"
#include "loader/stats/timing_budget.h"

namespace hr {

/// Safe between threads. It holds no Value, so it may die anywhere.
class EpochTimer {
 public:
  /// The epoch's time counts from `since`, when the loop asked for it.
  EpochTimer(std::shared_ptr<TimeLog> time_log, const Plan& plan, std::int64_t since);

  /// The loop has its iterator.
  void started();

  /// Says what tuning has chosen.
  void set_workers(int workers, int prefetch_factor);

  /// Takes a worker's note, if there is one, off its result.
  void take_times(Value& result);

  /// A long wait of the loop's, which must count even if its call is not one of those timed.
  void stalled(Seconds time) { stalled_ += static_cast<std::int64_t>(time.count() * 1e9); }

  /// The scope in which the loop asks for a batch.
  class Call {
   public:
    explicit Call(EpochTimer& timer)
        : timer_(timer),
          weight_(timer.calls_.due()),
          start_(weight_ > 0 ? monotonic_nanoseconds() : 0) {}
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() {
      if (weight_ > 0 || last_) {
        timer_.end_call(*this);
      }
    }

    /// The rest of the scope converts the batch for the host.
    void converts() { converts_ = weight_ > 0 ? monotonic_nanoseconds() : 0; }

    /// There was no batch, and later calls are no part of the loop.
    void is_last() { last_ = true; }

   private:
    friend EpochTimer;

    EpochTimer& timer_;
    std::int64_t weight_;
    std::int64_t start_;
    std::int64_t converts_ = 0;
    bool last_ = false;
  };

  /// The scope in which the order side makes a task. There is one at a time.
  class Turn {
   public:
    explicit Turn(EpochTimer& timer) : timer_(timer), weight_(timer.turns_.due()) {
      if (weight_ > 0) {
        timer.turn_start_ = monotonic_nanoseconds();
      }
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      if (weight_ > 0) {
        timer_.end_turn(weight_);
      }
    }

   private:
    EpochTimer& timer_;
    std::int64_t weight_;
  };

  /// A scope within a turn whose time is the workers', not the order's.
  class Aside {
   public:
    enum class When : std::uint8_t { always, without_workers };

    Aside(EpochTimer& timer, When when)
        : timer_(timer),
          start_(timer.turn_start_ != 0 && (when == When::always || timer.inline_)
                     ? monotonic_nanoseconds()
                     : 0) {}
    Aside(const Aside&) = delete;
    Aside& operator=(const Aside&) = delete;
    ~Aside() {
      if (start_ != 0) {
        timer_.aside_ += monotonic_nanoseconds() - start_;
        ++timer_.asides_;
      }
    }

   private:
    EpochTimer& timer_;
    std::int64_t start_;
  };

 private:
  void end_call(const Call& call);
  void end_turn(std::int64_t weight);

  const std::shared_ptr<TimeLog> time_log_;
  const std::int64_t since_;
  const bool inline_;
  const bool remote_;
  std::vector<std::uint32_t> parts_;

  TimingBudget turns_;
  std::atomic<std::int64_t> turn_start_ = 0;  // 0 unless a turn is being timed
  std::atomic<std::int64_t> aside_ = 0;
  std::atomic<std::int64_t> asides_ = 0;
  std::atomic<std::int64_t> stalled_ = 0;

  std::mutex mutex_;  // guards the rest
  TimingBudget calls_;
  Setup setup_;
  bool first_ = true;
  bool over_ = false;
};

}  // namespace hr
