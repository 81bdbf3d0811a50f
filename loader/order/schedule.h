/// An order's tasks, each with what its delivery will mean for the loader's state.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "loader/order/order.h"
#include "loader/order/prefetch_hints.h"

namespace hr {

/// It leaves out the tasks that were delivered before a resume. Where the data is remote, it runs
/// ahead of its caller and has the bytes fetched. Used by one thread at a time.
class Schedule {
 public:
  struct Item {
    BatchTask task;
    /// It accounts for the tasks from this one up to `mark`.
    std::uint64_t first = 0;
    Mark mark;
    Tally tally;
  };

  Schedule(std::unique_ptr<Order> order, const Plan& plan, Position from, std::weak_ptr<Pool> pool);

  Order& order() const { return *order_; }

  /// Nothing at the end. An error of the order's comes in its turn.
  std::optional<Item> next();

 private:
  std::optional<Item> make();
  void run_ahead();

  std::unique_ptr<Order> order_;
  Position from_;
  Hints hints_;
  std::uint64_t least_tasks_;
  std::uint64_t made_;
  std::deque<Item> ahead_;
  std::uint64_t samples_ahead_ = 0;
  std::exception_ptr error_;
  bool ended_ = false;
};

}  // namespace hr
