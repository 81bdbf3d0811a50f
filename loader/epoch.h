/// One pass of a loader: delivers batches in order, and says what went wrong when one cannot come.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "loader/courier.h"
#include "loader/feeder.h"
#include "loader/governor.h"
#include "loader/ledger.h"
#include "loader/plan.h"
#include "loader/stand_in.h"
#include "workers/stoppable_thread.h"

namespace hr {

/// Safe between threads: in particular, `close` may come while `next` waits.
class Epoch {
 public:
  struct Parts {
    std::shared_ptr<const Plan> plan;
    std::shared_ptr<Pool> pool;
    std::unique_ptr<Order> order;
    std::shared_ptr<Ledger> ledger;
    /// Tells this epoch's tasks from those of others on the same pool.
    std::uint64_t group = 0;
    /// Keeps the window from stretching behind a slow batch.
    bool steady = false;
    Key key;
    /// Where the order starts.
    Position from;
    std::shared_ptr<Probe> probe;
    /// Null unless the plan is tuned.
    std::shared_ptr<Governor> governor;
    /// Null if batches stay where they are made.
    std::unique_ptr<Courier> courier;
  };

  /// With workers, prefetching starts at once.
  explicit Epoch(Parts parts);
  Epoch(const Epoch&) = delete;
  Epoch& operator=(const Epoch&) = delete;
  ~Epoch() { close(); }

  /// The next batch, or nothing at the end. After an error of one batch it can go on. After a
  /// worker's death or timeout, or an interruption, the workers are gone and it throws again.
  /// So it is after an error of the GPU's. For `stream`, see `Courier::deliver`.
  std::optional<Value> next(std::optional<void*> stream = {});

  /// Stops this epoch's work, and its workers unless they are persistent.
  void close();

  const std::shared_ptr<Bookmark>& bookmark() const { return bookmark_; }

  /// Whoever calls `next` for the user's loop does so inside a `Probe::Call`.
  Probe& probe() const { return window_->probe(); }

 private:
  std::optional<Value> advance(std::optional<void*> stream);
  Value placed(Value batch, Window::Entry& entry, std::optional<void*> stream);
  BatchResult result_of(Window::Entry& entry);
  BatchResult perform(BatchTask task);
  void deliver(Window::Entry& entry, BatchResult& result);
  std::optional<Window::Entry> await_entry();
  void follow(const Governor::Orders& orders);
  void check_open() const;
  void watch_order(Seconds elapsed);
  void check_error_share(bool at_end);
  [[noreturn]] void give_up(const std::exception_ptr& error);

  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<Pool> pool_;
  std::shared_ptr<Ledger> ledger_;
  std::shared_ptr<Governor> governor_;
  std::unique_ptr<Courier> courier_;
  std::uint64_t group_;
  bool steady_;
  /// The most workers that it may use.
  int workers_;
  std::shared_ptr<Bookmark> bookmark_;
  std::shared_ptr<Window> window_;
  std::shared_ptr<Feeder> feeder_;
  std::optional<StoppableThread> order_thread_;
  // Both are recursive, since a signal handler or a finalizer can run while they are held.
  std::recursive_mutex closing_;

  std::recursive_mutex consuming_;  // guards the rest
  std::exception_ptr fatal_;
  StandIns stand_ins_;
  std::optional<Governor::Orders> followed_;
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
