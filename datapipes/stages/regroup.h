/// The base of the stages whose order depends on what samples hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "datapipes/model/stage.h"

namespace hr {

// Note [Regrouping]
// The input is cut into chunks, which the workers redeem, this stage's `work` included. Their
// results are taken in order and held until they fill a window, of which `regroup` makes the
// output. Chunks and windows depend on the samples alone, never on the workers. So a state is the
// input's state before the chunk in which the open window starts, and a few counts; restoring it
// computes that one window again. A sample that fails is in no window, and is given on at once.

class Regrouping : public IterPipe {
 public:
  struct Window {
    /// What `work` gave for each sample.
    std::vector<Ticket> results;
    /// How much of the first result's weight the window before has used.
    std::uint64_t skip = 0;
    /// For whatever is random in `regroup`.
    Key key;
    /// Whether the input ended before it was full.
    bool last = false;
  };

  std::unique_ptr<Cursor> open(const Run& run) const final;

  /// Where this is false, `prepare` does all the work, and its tickets are the results.
  bool regroups() const override { return true; }

  /// How many of the input's tickets make a chunk. It decides how Python's generators are seeded.
  virtual std::size_t chunk_size() const { return 32; }

  /// Turns a chunk that starts at `position` into the tickets to redeem: by default, adds a step
  /// to each. If it throws, it leaves the chunk as it was.
  virtual void prepare(std::vector<Ticket>& chunk, std::uint64_t position, Key epoch) const;

  /// A window is full once its results weigh `capacity()`. One of no weight is dropped.
  virtual std::uint64_t weight(const Ticket& /*result*/) const { return 1; }
  virtual std::uint64_t capacity() const { return 1; }

  /// Adds a window's output to `output`, and does not throw. To leave part of the last result for
  /// the next window, it keeps that intact and returns how much of its weight is used; else 0.
  virtual std::uint64_t regroup(Window& window, std::vector<Ticket>& output) const = 0;

 protected:
  explicit Regrouping(StagePtr input) : IterPipe({std::move(input)}) {}

  const Stage& input() const { return *inputs().front(); }
};

/// A ticket for the exception that is being handled, which is thrown again if it interrupts.
Ticket failed_ticket(std::string name);

}  // namespace hr
