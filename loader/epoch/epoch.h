/// One pass of a loader: delivers batches in order, and says what went wrong when one cannot come.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "loader/epoch/placer.h"
#include "loader/epoch/submitter.h"
#include "loader/order/stand_in.h"
#include "loader/plan/plan.h"
#include "loader/stats/sample_counts.h"
#include "loader/tuning/auto_workers.h"
#include "workers/stoppable_thread.h"

namespace hr {

/// Safe between threads: in particular, `close` may come while `next` waits.
class Epoch {
 public:
  struct Parts {
    std::shared_ptr<const Plan> plan;
    std::shared_ptr<Pool> pool;
    std::unique_ptr<Order> order;
    std::shared_ptr<SampleCounts> counts;
    /// Tells this epoch's tasks from those of others on the same pool.
    std::uint64_t group = 0;
    /// Keeps the window from stretching behind a slow batch.
    bool steady = false;
    Key key;
    /// Where the order starts.
    Position from;
    std::shared_ptr<EpochTimer> timer;
    /// Null unless the plan is tuned.
    std::shared_ptr<AutoWorkers> auto_workers;
    /// Null if batches stay where they are made.
    std::unique_ptr<Placer> placer;
  };

  /// With workers, prefetching starts at once.
  explicit Epoch(Parts parts);
  Epoch(const Epoch&) = delete;
  Epoch& operator=(const Epoch&) = delete;
  ~Epoch() { close(); }

  /// The next batch, or nothing at the end. After an error of one batch it can go on. After a
  /// worker's death or timeout, or an interruption, the workers are gone and it throws again.
  /// So it is after an error of the GPU's. For `stream`, see `Placer::deliver`.
  std::optional<Value> next(std::optional<void*> stream = {});

  /// Stops this epoch's work, and its workers unless they are persistent.
  void close();

  const std::shared_ptr<Bookmark>& bookmark() const { return bookmark_; }

  /// Whoever calls `next` for the user's loop does so inside a `EpochTimer::Call`.
  EpochTimer& timer() const { return window_->timer(); }

 private:
  std::optional<Value> advance(std::optional<void*> stream);
  Value placed(Value batch, Window::Entry& entry, std::optional<void*> stream);
  BatchResult result_of(Window::Entry& entry);
  BatchResult perform(BatchTask task);
  void deliver(Window::Entry& entry, BatchResult& result);
  std::optional<Window::Entry> await_entry();
  void follow(const AutoWorkers::Choice& choice);
  void check_open() const;
  void watch_order(Seconds elapsed);
  void check_error_share(bool at_end);
  [[noreturn]] void give_up(const std::exception_ptr& error);

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<Pool> pool_;
  std::shared_ptr<SampleCounts> counts_;
  std::shared_ptr<AutoWorkers> auto_workers_;
  std::unique_ptr<Placer> placer_;
  std::uint64_t group_;
  bool steady_;
  /// The most workers that it may use.
  int workers_;
  std::shared_ptr<Bookmark> bookmark_;
  std::shared_ptr<Window> window_;
  std::shared_ptr<Submitter> submitter_;
  std::optional<StoppableThread> order_thread_;
  // Both are recursive, since a signal handler or a finalizer can run while they are held.
  std::recursive_mutex closing_;

  std::recursive_mutex consuming_;  // guards the rest
  std::exception_ptr fatal_;
  StandIns stand_ins_;
  std::optional<AutoWorkers::Choice> followed_;
  /// A batch that raised counts as delivered only once the consumer has gone on without it.
  std::optional<Bookmark::Delivery> failed_;
  bool order_failed_ = false;
  bool advancing_ = false;
  bool finished_ = false;
  bool warned_of_stall_ = false;
  std::uint64_t order_beats_ = 0;
  Seconds order_silence_{};
  std::uint64_t seen_ = 0;
  std::uint64_t bad_ = 0;
  BadSample last_bad_;
};

}  // namespace hr
