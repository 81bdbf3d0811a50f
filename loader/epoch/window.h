/// Bounds how far work runs ahead, and puts its results back in order.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "loader/resume/bookmark.h"
#include "loader/stats/epoch_timer.h"
#include "workers/pool.h"

namespace hr {

struct SentBatch;

/// Shared by the consumer, the order side and the pool. Normally `size` tasks are outstanding:
/// issued and not yet taken. While the consumer waits for a slow one and workers would be idle,
/// the window stretches, within a bound on the count and on the bytes that wait.
class Window {
 public:
  static constexpr std::uint64_t kStretch = 32;
  static constexpr std::size_t kStretchBytes = std::size_t{256} << 20;

  struct Entry {
    Outcome outcome;
    int worker = kAnyWorker;
    /// See Schedule::Item. No mark means that the order itself has failed.
    std::uint64_t first = 0;
    std::optional<Mark> mark;
    Tally tally;
    /// See `send_ahead`.
    std::shared_ptr<SentBatch> sent = {};
  };

  struct Bounds {
    std::uint64_t size = 1;
    /// It stretches only while fewer tasks than this are under way.
    std::uint64_t workers = 0;
    std::size_t stretch_bytes = kStretchBytes;
  };

  Window(const Bounds& bounds, bool in_order, std::shared_ptr<EpochTimer> timer)
      : bounds_(bounds), in_order_(in_order), timer_(std::move(timer)) {}

  void resize(const Bounds& bounds);

  /// The epoch's, which lives as long as a task may end.
  EpochTimer& timer() const { return *timer_; }

  /// About the bytes of a result: of the largest, as long as it is recent.
  std::size_t result_bytes() const { return result_bytes_; }

  /// The order side's part. `await_room` is false once closed or ended; `end` says no task follows.
  bool has_room() const;
  bool await_room();
  std::uint64_t issue(Entry entry);
  void end();

  void complete(std::uint64_t number, Outcome outcome);

  /// The next entry, if it comes within `patience`. With `submitting`, the consumer is the order
  /// side too, and this returns early when there is room.
  std::optional<Entry> take(Seconds patience, bool submitting);

  /// If the next entry has come, and has not been sent yet, has `send` do that with its result.
  void send_ahead(const std::function<std::shared_ptr<SentBatch>(Value)>& send);

  /// No task is left to do; and no entry to take, either.
  bool all_done() const;
  bool drained() const;

  /// Wakes everyone, and drops what has come and what will.
  void close();
  bool closed() const { return closed_; }

 private:
  struct Held {
    Entry entry;
    std::size_t bytes = 0;
  };

  bool room() const;
  bool ready() const;

  Bounds bounds_;
  const bool in_order_;
  const std::shared_ptr<EpochTimer> timer_;
  std::atomic<std::size_t> result_bytes_ = 0;
  mutable std::mutex mutex_;
  std::condition_variable consumer_;
  std::condition_variable submitter_;
  std::map<std::uint64_t, Held> under_way_;
  std::map<std::uint64_t, Held> done_;
  std::size_t done_bytes_ = 0;
  std::uint64_t issued_ = 0;
  std::uint64_t taken_ = 0;
  bool starved_ = false;
  bool ended_ = false;
  std::atomic<bool> closed_ = false;
};

}  // namespace hr
