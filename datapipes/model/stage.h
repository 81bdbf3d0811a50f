/// The parts of which pipes are made. A stage is an immutable description, shared between
/// threads; all that changes during an epoch lives in cursors.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/philox.h"
#include "value/value.h"

namespace hr {

class Stage;
using StagePtr = std::shared_ptr<const Stage>;

/// Where a sample stands in a run.
struct Place {
  Key epoch;
  /// Among this rank's samples. Random draws go by `Stage::global_position` of it.
  std::uint64_t position = 0;
  /// For what may become part of a batch.
  Allocator* allocator = &heap_allocator();
};

/// The part of an epoch that one rank reads: the positions `rank + k * world_size`.
struct Share {
  std::uint64_t rank = 0;
  std::uint64_t world_size = 1;
};

/// Derive from MapPipe or IterPipe, not from this.
class Stage {
 public:
  virtual ~Stage() = default;

  /// This stage alone, as a user would write it: "shuffle(1000)".
  virtual std::string describe() const = 0;

  /// What a saved state must agree with, in words that can be shown where two differ. A source
  /// gives its count and a digest of relative names and sizes: never a root or an mtime.
  virtual std::string identity() const { return describe(); }

  /// Whether what it reads can be read again. Stdin and named pipes cannot.
  virtual bool replayable() const { return true; }

  /// Whether item i is made of item i of its one input, and of nothing else, so that a run can
  /// resume through it on another number of ranks. With random access, it passes each index on
  /// unchecked; its cursor reads nothing ahead, and counts only for its steps' positions.
  virtual bool one_to_one() const { return false; }

  /// Whether its epoch never ends. By default, if it has no length and no input ever ends.
  virtual bool endless() const;

  /// How many random streams it uses. They are numbered from `steps_before()`.
  virtual int random_steps() const { return 0; }

  /// Whether it runs Python code.
  virtual bool foreign() const { return false; }

  /// What a ticket's step for this stage does. See Note [Order and work].
  virtual Value work(Value input, const Place& place) const;

  const std::vector<StagePtr>& inputs() const { return inputs_; }
  int steps_before() const { return steps_before_; }

  /// What the `shard` stages up to here leave of the epoch.
  const Share& share() const { return share_; }

  /// Where this rank's `position` lies in the order of all ranks.
  std::uint64_t global_position(std::uint64_t position) const {
    return position * share_.world_size + share_.rank;
  }

  /// The key by which this stage reorders an epoch.
  Key order_key(Key epoch) const;

 protected:
  explicit Stage(std::vector<StagePtr> inputs = {});

  /// For the constructor of a stage that keeps only `part` of its input.
  void narrow_share(Share part);

 private:
  std::vector<StagePtr> inputs_;
  int steps_before_ = 0;
  Share share_;
};

/// What `MapPipe::find_all` got: one of three things, or nothing.
struct Fetched {
  /// The collated batch.
  std::optional<Value> batch;
  /// The samples of the first keys, and what the key after them threw, if it did.
  List samples;
  std::exception_ptr error;
  /// Something other than a sample for each key, which a `collate_fn` may expect.
  std::optional<Value> whole;
};

/// A pipe with a size and random access. All of `get` is work: any worker may run it.
class MapPipe : public Stage {
 public:
  virtual std::uint64_t size() const = 0;

  /// The sample at `index`, which is below `size()`.
  virtual Value get(std::uint64_t index, const Place& place) const = 0;

  /// The sample that a sampler names. By default `key` is an integer, negative from the end.
  virtual Value find(const Value& key, const Place& place) const;

  /// As much of the batch for `keys` as this pipe has a faster way to get than `find`. Given
  /// `stacks`, it may collate by the default rules. It tells `at` the number of each key that it
  /// starts on, unless it gets all in one call.
  virtual Fetched find_all(const List& /*keys*/, Allocator* /*stacks*/,
                           const std::function<void(std::int64_t)>& /*at*/) const {
    return {};
  }

  /// The collated batch of `indices`, if this pipe can make it without making the samples.
  virtual std::optional<Value> gather(std::span<const std::int64_t> /*indices*/,
                                      Allocator& /*allocator*/) const {
    return std::nullopt;
  }

  /// A hint that this process will soon `get` the sample, so that remote bytes can be on their way.
  /// It neither blocks nor throws. A stage that only renumbers samples passes it on.
  virtual void expect(std::uint64_t /*index*/, Key /*epoch*/) const {}

  /// The file or key of a sample, for messages. May be empty, and must not block.
  virtual std::string name(std::uint64_t /*index*/, Key /*epoch*/) const { return {}; }

  /// `find`, so that a ticket for a sample of this pipe is just its index.
  Value work(Value input, const Place& place) const final { return find(input, place); }

 protected:
  using Stage::Stage;
};

// Note [Order and work]
// Cursors run once, in the loader's process, and decide the order. A stage that changes samples
// one to one does not run there: it adds a step to the ticket, and a worker runs the steps when it
// redeems the ticket. So stages that only move samples are always ahead of the work, and since a
// step keeps the position at which it was added, that changes no result.

/// A promise of one sample: a starting value, and the work still to do on it.
struct Ticket {
  struct Step {
    const Stage* stage;
    std::uint64_t position;
    /// In place of the run's key, for an input that is read more than once. See `pin_epoch`.
    std::optional<Key> epoch = {};
  };

  Ticket() = default;
  Ticket(Value start) : value(std::move(start)) {}

  Value value;
  /// If there are any, the starting value is the list of these, redeemed.
  std::vector<Ticket> parts;
  std::vector<Step> steps;
  /// If not None, a captured error that redeeming throws, and `value` is the sample's name.
  Value error;
};

/// Redeems tickets ahead of time, for stages whose order depends on what samples hold.
class Executor {
 public:
  /// Blocks until the work is done, and gives a ticket with no steps for each one started.
  using Wait = std::function<std::vector<Ticket>()>;

  virtual ~Executor() = default;

  /// `number` tells this call from the others of its epoch, for seeding Python's generators.
  virtual Wait start(std::vector<Ticket> tickets, std::uint64_t number) = 0;

  /// How many calls are worth having under way.
  virtual std::size_t width() const = 0;
};

/// The samples that were given twice or not at all, to make an epoch's length come out.
struct Tally {
  std::uint64_t repeated = 0;
  std::uint64_t dropped = 0;
};

/// What a cursor is opened for. Pass it on to the inputs.
struct Run {
  Key epoch;
  /// Null where the work has to be done on the spot. Outlives the cursor.
  Executor* executor = nullptr;
  /// Set by a shuffle buffer: archive readers upstream take their archives in this key's order.
  std::optional<Key> archive_order;
  /// Whether a damaged file becomes a ticket that holds the error, for the loader's `on_error` to
  /// judge. `open_cursor` sees to that, for each stage that `survives_errors`.
  bool forgiving = false;
  /// Null if nobody counts. Outlives the cursor.
  Tally* tally = nullptr;
};

/// One pass over an IterPipe, used by one thread at a time. It does not outlive its stage.
class Cursor {
 public:
  virtual ~Cursor() = default;

  /// Nothing at the end, and on every call after it.
  virtual std::optional<Ticket> next() = 0;

  /// Where it stands, in None, bools, ints, strings, lists and dicts: positions, never data.
  virtual Value save() const = 0;

  /// Continues from what a cursor of the same pipe and epoch saved. Call it before `next`.
  virtual void restore(const Value& state) = 0;
};

/// A pipe that is read from start to end.
class IterPipe : public Stage {
 public:
  virtual std::unique_ptr<Cursor> open(const Run& run) const = 0;

  /// How many tickets an epoch has, if that is known without reading.
  virtual std::optional<std::uint64_t> length() const { return std::nullopt; }

  /// Whether its tickets may carry steps.
  virtual bool defers() const { return false; }

  /// Whether it has its input's tickets redeemed by the run's executor, to decide its order.
  virtual bool regroups() const { return false; }

  /// Whether it redeems its input's tickets itself, which makes all before it part of the order.
  virtual bool reads_input() const { return false; }

  /// Whether its cursor, once `next` has thrown for a damaged or missing file, stands behind the
  /// damage: it can be saved, and goes on with the next file.
  virtual bool survives_errors() const { return false; }

 protected:
  using Stage::Stage;
};

/// These take either kind of pipe; a MapPipe is read in the order of its indices.
std::unique_ptr<Cursor> open_cursor(const Stage& stage, const Run& run);
std::optional<std::uint64_t> length_of(const Stage& stage);
bool defers(const Stage& stage);

/// `stage` as a MapPipe, or null.
inline const MapPipe* as_map(const Stage& stage) {
  return dynamic_cast<const MapPipe*>(&stage);
}

/// `stage` and everything upstream of it, each once, inputs first.
std::vector<const Stage*> stages_of(const Stage& stage);

}  // namespace hr
