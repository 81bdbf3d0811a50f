/// From a loader's times to one sentence: what holds it up, and what to change.
#pragma once

#include <cstdint>
#include <string>

namespace hr {

/// Sums over a loader's epochs, in seconds.
struct Totals {
  /// From the start of each epoch to its latest batch, and the part of that spent in the loader.
  double loop = 0;
  double waited = 0;
  /// Parts of `waited`: up to each epoch's first batch, and making batches into the host's objects.
  double starting = 0;
  double converting = 0;
  double order = 0;
  /// The time of all workers, and what they had after each epoch's first batch.
  double work = 0;
  double capacity = 0;
  std::int64_t tasks = 0;
  std::int64_t calls = 0;
  std::int64_t epochs = 0;

  Totals since(const Totals& earlier) const;

  /// Shares of the time once epochs were under way, from 0 to 1.
  double waiting_share() const;
  double order_share() const;
  double busy_share() const;
};

/// How the latest epoch is run.
struct Setup {
  int workers = 0;
  int prefetch_factor = 0;
  bool processes = false;
  bool persistent = false;
  bool tuned = false;
  /// Whether the workers are on other machines, run Python, and each have a dataset of their own.
  bool remote = false;
  bool foreign = false;
  bool own_datasets = false;
};

struct Findings {
  Totals totals;
  Setup setup;
  int cores = 1;
  /// The share of the work during which its thread was on a core.
  double on_core = 1;
  /// The largest part of the work.
  std::string stage;
  double stage_share = 0;
  bool stage_is_foreign = false;
};

std::string diagnose(const Findings& findings);

}  // namespace hr
