/// The order side of a loader: what decides the tasks of one epoch.
#pragma once

#include <memory>
#include <optional>

#include "loader/order/task.h"
#include "loader/plan/plan.h"
#include "loader/resume/bookmark.h"

namespace hr {

class Order {
 public:
  virtual ~Order() = default;

  /// Nothing once the epoch has no more.
  virtual std::optional<BatchTask> next() = 0;

  /// Where it stands. It is asked after every task, and so must be cheap.
  virtual Mark mark() = 0;

  /// What it has repeated and dropped since it was last asked.
  virtual Tally take_tally() { return {}; }

  /// Whether `next` reads files, and so belongs on a thread of its own. Others run on the
  /// consumer's, which is where a Python sampler expects to be called.
  virtual bool reads() const { return false; }

  /// Told of each result that is taken, in that order, unless it `reads`.
  virtual void taken(int /*worker*/, const BatchResult& /*result*/) {}
};

/// The keys of one epoch, a batch at a time.
class KeySource {
 public:
  virtual ~KeySource() = default;

  /// Nothing at the end.
  virtual std::optional<List> next() = 0;

  /// Has it start after so many keys. A host's own sampler has been moved there by the host.
  virtual void seek(std::uint64_t /*count*/) {}

  /// What the host needs for that, besides the count.
  virtual Value save() { return {}; }

  /// Once it knows that no batch follows: how many keys `drop_last` left out.
  virtual std::optional<std::uint64_t> left_out() const { return std::nullopt; }
};

/// The key of a loader's own sampler. No stage of a pipe orders by the same one.
inline Key sampler_key(Key epoch) {
  return epoch.fold(UINT64_MAX - 1);
}

std::shared_ptr<KeySource> key_source(const Sampler& sampler, Counting counting, Key key);

/// Keys that the host language draws itself, in place of the plan's sampler.
struct HostKeys {
  std::shared_ptr<KeySource> source;
  /// A rank's k-th key is at position `k * world_size + rank` of the epoch.
  std::uint64_t rank = 0;
  std::uint64_t world_size = 1;
  /// Whether drawing them has effects that the consumer can see, and so must not depend on timing.
  bool steady = false;
};

/// The order that `plan` asks for, from the mark of `from` on. Stages that regroup have their work
/// done by `executor`, if there is one. `pass` must differ from that of any earlier order for the
/// same workers.
std::unique_ptr<Order> make_order(const Plan& plan, Key epoch, const Position& from, HostKeys keys,
                                  std::unique_ptr<Executor> executor, std::uint64_t pass);

}  // namespace hr
