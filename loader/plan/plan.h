/// Decides, from a pipe and the options, what is order, what is work and who does it.
#pragma once

#include <memory>
#include <string>

#include "base/cgroup.h"
#include "loader/plan/work_plan.h"
#include "workers/launcher.h"

namespace hr {

struct Plan;

/// Makes a pool of the host's own, whose workers are elsewhere and each run `batch_workers` a like
/// plan.
using PoolFactory = std::function<std::shared_ptr<Pool>(const Plan&)>;

/// What only the host knows of the terms on which a saved state fits.
struct Agreement {
  /// An iterable dataset, and the host's sampler: "RandomSampler(1000)".
  std::string dataset;
  std::string sampler;
  /// The rank that one of those reads for, and whether every rank's state is the same.
  Share reader;
  bool ranks_are_alike = false;
  /// Whether each epoch's seed is drawn from a generator.
  bool draws_seeds = false;
};

/// What a host language adds to the options.
struct Host {
  std::function<std::unique_ptr<Guest>(const WorkerIdentity&)> guest;
  /// Whether something besides the pipe's stages runs its code in the workers.
  bool foreign = false;
  /// Makes a batch of a list, or converts an unbatched item. It overrides `collate_fn`.
  std::function<Value(Value)> finish;
  /// Whether it gives the keys of each epoch itself, and whether they cover the whole dataset.
  bool samples = false;
  bool samples_everything = false;
  std::shared_ptr<Launcher> launcher;
  /// If set, it takes the place of the loader's own threads and processes.
  PoolFactory make_pool;
  /// Whether its dataset with random access has a state in each worker.
  bool keeps_state = false;
  Agreement agreement;
  /// Whether `num_workers` is only the most that tuning may choose, and where it reads its limits.
  bool tuned = false;
  std::string cgroup = kCgroupMount;
  /// See `WorkPlan::timed`.
  bool timed = true;
};

/// How samples are counted out. Unbatched, the size is 1; with 0, each ticket is a batch's parts.
struct Counting {
  std::uint64_t batch_size = 1;
  bool drop_last = false;
};

struct Plan {
  LoaderOptions options;
  std::shared_ptr<const WorkPlan> work;
  Counting counting;
  bool processes = false;
  /// Whether the workers run the host's code.
  bool foreign = false;
  std::shared_ptr<Launcher> launcher;
  PoolFactory make_pool;
  Agreement agreement;
  /// As in `Host`. `kAutoWorkers` has become a number.
  bool tuned = false;
  std::string cgroup;

  /// The batches of a pipe with random access, by the options.
  BatchSampler batch_sampler() const;

  /// Nothing if the number cannot be known without reading.
  std::optional<std::uint64_t> batch_count() const;

  std::string explain() const;
};

/// `pipe` is null for an iterable dataset. Throws std::invalid_argument for options that are out
/// of range, or do not go with each other or with the pipe.
Plan make_plan(StagePtr pipe, LoaderOptions options, Host host = {});

/// For a pipe that every rank of a job would read whole; else "".
std::string unsharded_warning(const Stage& pipe, std::uint64_t ranks);

/// The checks of `make_plan` that need no pipe.
void check_options(const LoaderOptions& options);

}  // namespace hr
