/// Moves tasks from the order to the pool, as the window allows.
#pragma once

#include <atomic>
#include <memory>

#include "loader/epoch/window.h"
#include "loader/order/schedule.h"

namespace hr {

/// It may be left behind on a thread that is stuck in a read, so it owns all that it uses but the
/// pool, whose workers must not live on for its sake.
class Submitter {
 public:
  Submitter(Schedule schedule, std::weak_ptr<Pool> pool, std::shared_ptr<Window> window,
            std::uint64_t group);

  Order& order() const { return schedule_.order(); }

  /// Fills the window, on the consumer's thread.
  void top_up();

  /// Keeps it full until the order ends or the window closes, on a thread of its own.
  void run();

  /// What `run` is doing: a count that moves while it gets on or has nothing to do, and the last
  /// thing that it said it was reading.
  struct Progress {
    std::uint64_t beats = 0;
    bool reading = false;
  };
  Progress progress() const { return {beats_, reading_}; }
  std::string source() const;

 private:
  void submit_next();
  void submit(Schedule::Item item);
  /// An error on the order side takes the next batch's place, and ends the epoch.
  void fail(const std::exception_ptr& error);

  Schedule schedule_;
  std::weak_ptr<Pool> pool_;
  std::shared_ptr<Window> window_;
  std::uint64_t group_;
  std::atomic<std::uint64_t> beats_ = 0;
  std::atomic<bool> reading_ = false;
  mutable std::mutex mutex_;
  std::string source_;
};

}  // namespace hr
