/// How far an epoch has been delivered, however far ahead it has been ordered and worked on.
#pragma once

#include <cstdint>
#include <exception>
#include <map>
#include <mutex>
#include <optional>

#include "datapipes/model/stage.h"

namespace hr {

/// Where the order stood once it had made a task.
struct Mark {
  /// The tasks, and the items in them.
  std::uint64_t batches = 0;
  std::uint64_t samples = 0;
  /// What the pipe's cursor or the host's sampler saved. None at the start.
  Value cursor;
  /// Why it could not.
  std::exception_ptr error;
};

/// All that is needed to go on with an epoch.
struct Position {
  /// Every task before it has been delivered.
  Mark mark;
  /// Later ones that have been too, out of order: the first of each run, and its end.
  std::map<std::uint64_t, std::uint64_t> ahead;
  /// The global position from which `mark.samples` counts. See Note [Elastic resume].
  std::uint64_t start = 0;
  /// For `max_error_share`.
  std::uint64_t seen = 0;
  std::uint64_t bad = 0;
  /// Where workers have datasets of their own: what each last said of its one, and who is next.
  List workers;
  std::uint64_t turn = 0;

  bool is_ahead(std::uint64_t number) const;

  /// As a dict. `pack` throws `mark.error`, and `unpack` DataError for any other value.
  Value pack() const;
  static Position unpack(const Value& packed);
};

/// Outlives its epoch. Safe between threads.
class Bookmark {
 public:
  struct Delivery {
    /// It accounts for the tasks from this one up to `mark`.
    std::uint64_t first = 0;
    Mark mark;
    std::uint64_t seen = 0;
    std::uint64_t bad = 0;
    /// Unless None, the state of this worker's dataset.
    Value dataset;
    int worker = 0;
  };

  explicit Bookmark(Position start) : position_(std::move(start)) {}

  void add(Delivery delivery);
  Position position() const;

  /// Whether a batch has been asked for, and whether the consumer has been told of the end.
  enum class Phase : std::uint8_t { untouched, running, finished };
  Phase phase() const;
  void enter(Phase phase);

 private:
  // Recursive, since a finalizer may run when a Value dies.
  mutable std::recursive_mutex mutex_;
  Position position_;
  std::map<std::uint64_t, Mark> runs_;  // delivered early, by their first task
  Phase phase_ = Phase::untouched;
};

}  // namespace hr
