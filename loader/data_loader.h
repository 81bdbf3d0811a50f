/// Streams the batches of a pipe:
///
///     for (const hr::Value& batch : hr::DataLoader(pipe, {.batch_size = 256, .num_workers = 8}))
///
/// One seed gives the same batches for any number and kind of workers.
#pragma once

#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "datapipes/pipe.h"
#include "loader/plan/options.h"

namespace hr {

class Epoch;

/// The program is forked only if the options ask for processes or set a timeout. Batches may be
/// kept for as long as one likes, past the loader's end too. Any thread may call any method, and a
/// copy is the same loader. To stop a loop from outside, see CancellationScope.
class DataLoader {
 public:
  /// One epoch. Its workers stop when it ends or its last copy dies, unless they are persistent.
  class Iterator {
   public:
    using value_type = Value;
    using difference_type = std::ptrdiff_t;

    const Value& operator*() const { return batch_.value(); }
    const Value* operator->() const { return &batch_.value(); }

    /// If it throws for one batch, it can be called again for the next.
    Iterator& operator++();
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return ended_; }

   private:
    friend DataLoader;
    explicit Iterator(std::shared_ptr<Epoch> epoch) : epoch_(std::move(epoch)) {}

    std::shared_ptr<Epoch> epoch_;
    std::optional<Value> batch_;
    bool ended_ = false;
  };

  /// Throws std::invalid_argument for options that do not go with each other or with the pipe.
  explicit DataLoader(const Pipe& pipe, LoaderOptions options = {});

  /// Starts the next epoch, and waits for its first batch.
  Iterator begin();
  static std::default_sentinel_t end() { return {}; }

  /// Chooses the epoch that `begin` starts next. A restored position in that epoch is kept.
  void set_epoch(std::uint64_t epoch);

  /// Where it stands after the last batch delivered, as JSON. docs/resume.md has the guarantee.
  /// Throws Error if the pipe reads stdin or a named pipe.
  std::string state_dict() const;

  /// Has `begin` go on from there, with that loader's seed. It ends the epochs under way.
  /// Throws a DataError that names the difference if the state is damaged or does not fit.
  void load_state_dict(std::string_view state);

  /// The batches in an epoch, if that is known without reading.
  std::optional<std::uint64_t> size() const;

  /// Which stages are order and which are work, and where the work runs.
  std::string explain() const;

  /// What it has delivered since it was made, and where the time went.
  LoaderStats stats() const;

  /// Writes what the loop, the order side and each worker have done lately, as a Chrome trace.
  /// The file appears whole or not at all.
  void trace(const std::string& path) const;

  /// The worker processes that are running. Threads have none.
  std::vector<int> worker_pids() const;

  /// Ends every epoch and worker. The loader can be used again.
  void close();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace hr
