/// Decides, from a pipe and the options, what is order, what is work and who does it.
#pragma once

#include <memory>
#include <string>

#include "loader/order.h"
#include "workers/launcher.h"

namespace hr {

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
};

struct Plan {
  LoaderOptions options;
  std::shared_ptr<const Recipe> recipe;
  Counting counting;
  bool processes = false;
  /// Whether the workers run the host's code.
  bool foreign = false;
  std::shared_ptr<Launcher> launcher;

  /// The batches of a pipe with random access, by the options.
  BatchSampler batch_sampler() const;

  /// Nothing if the number cannot be known without reading.
  std::optional<std::uint64_t> batch_count() const;

  std::string explain() const;
};

/// `pipe` is null for an iterable dataset. Throws std::invalid_argument for options that are out
/// of range, or do not go with each other or with the pipe.
Plan make_plan(StagePtr pipe, LoaderOptions options, Host host = {});

/// The checks of `make_plan` that need no pipe.
void check_options(const LoaderOptions& options);

}  // namespace hr
