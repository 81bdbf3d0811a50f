/// What a loader can be told, and what it reports.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "collate/collate.h"
#include "sampler/sampler.h"

namespace hr {

/// `automatic` is processes if there is a timeout or the work runs Python, and threads otherwise.
enum class WorkerType : std::uint8_t { automatic, process, thread };

/// What to do about a sample that cannot be loaded. No choice moves a batch boundary: `skip`
/// leaves the batch short, and `replace` fills the hole with another sample. A NetworkError is
/// always raised.
enum class OnError : std::uint8_t { raise, skip, replace };

/// For `num_workers`: the loader tunes its workers and `prefetch_factor` as it runs, within the
/// cores and the memory that the process may use. The batches are those of any other number.
inline constexpr int kAutoWorkers = std::numeric_limits<int>::min();

/// The names, the order and the meanings are those of the Python DataLoader. Times are in seconds.
struct LoaderOptions {
  /// With std::nullopt, items pass through unbatched.
  std::optional<std::int64_t> batch_size = 1;
  bool shuffle = false;
  std::optional<Sampler> sampler = {};
  std::optional<BatchSampler> batch_sampler = {};
  int num_workers = 0;
  /// Makes a batch of a list of samples, in place of `collate`.
  std::function<Value(List)> collate_fn = {};
  /// Has the tensors of each batch lie in pinned memory. Without a GPU it only warns.
  bool pin_memory = false;
  bool drop_last = false;
  /// For each task, each worker's start and each read on the order side; 0 for none.
  double timeout = 0;
  std::function<void(int)> worker_init_fn = {};
  int prefetch_factor = 2;
  bool persistent_workers = false;
  bool in_order = true;
  std::uint64_t seed = 0;
  WorkerType worker_type = WorkerType::automatic;
  double join_timeout = 5;
  int max_worker_restarts = 0;
  OnError on_error = OnError::raise;
  /// Decides for each error, in the worker, in place of `on_error`.
  std::function<OnError(const std::exception_ptr&)> on_each_error = {};
  /// The share of an epoch's samples that may be skipped or replaced before it raises after all.
  double max_error_share = 0.5;
  /// Where the tensors arrive. On a GPU they are ready for the stream that is current when the
  /// iterator is advanced, and `Device::cuda()` is the GPU that is current when the epoch begins.
  Device device = {};
  Collate collate = {};
  /// With no timeout, how long to wait for a batch before warning of it.
  double stall_warning = 60;
  /// Where warnings go. By default, to stderr.
  std::function<void(const std::string&)> warn = {};
};

/// One that was skipped or replaced, and why.
struct BadSample {
  /// "sample 812 ('train/n01/x.jpg')".
  std::string sample;
  std::string error;
};

/// How long one part of the work has taken.
struct StageTime {
  /// "order", "dataset", "read", "decode", "transform", "collate", "convert", or a stage of the
  /// pipe as `explain` shows it.
  std::string name;
  /// Summed over the workers.
  double seconds = 0;
};

/// Totals since the loader was made, of what it has delivered.
struct LoaderStats {
  std::uint64_t batches = 0;
  std::uint64_t samples = 0;
  std::uint64_t skipped = 0;
  std::uint64_t replaced = 0;
  /// This rank's samples that `shard` and `with_epoch` gave again, or left out, to make the length
  /// come out. In a sharded pipe, those that `drop_last` left out count too.
  std::uint64_t repeated = 0;
  std::uint64_t dropped = 0;
  std::uint64_t worker_restarts = 0;
  /// Each once, and at most 10,000.
  std::vector<BadSample> errors;

  /// From the start of each epoch to its latest batch, and the share of that spent waiting for
  /// data.
  double loop_seconds = 0;
  double wait_share = 0;
  /// The longest first. Where batches are too quick to time them all, these are estimates.
  std::vector<StageTime> stages;
  /// One sentence: what holds the loop up, and what to change.
  std::string bottleneck;
  /// Those in use now, which is what `kAutoWorkers` has chosen.
  int num_workers = 0;
  int prefetch_factor = 0;
};

}  // namespace hr
