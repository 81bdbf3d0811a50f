#include "loader/stats/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace hr {
namespace {

/// A loop that waits less than this is not held up.
constexpr double kNegligible = 0.05;
/// Below this share of its time, a thread is not what the others wait for.
constexpr double kBusy = 0.7;
/// A task that is quicker than this costs as much to hand over as to do.
constexpr double kHandover = 100e-6;

double share_of(double part, double whole) {
  return whole > 0 ? std::clamp(part / whole, 0.0, 1.0) : 0;
}

std::string percent(double share) {
  return fmt::format("{:.0f}%", 100 * share);
}

std::string largest_part(const Findings& found) {
  const std::string name = found.stage == "dataset" ? "the dataset itself" : found.stage;
  return fmt::format("{} ({} of the work)", name, percent(found.stage_share));
}

/// For when no setting of the loader will help.
const char* cheaper(const Findings& found) {
  if (found.stage == "read") {
    return "put the data on a faster disk, or into shards with headrace convert";
  }
  if (found.stage == "decode") {
    return "for JPEGs run headrace index --seek, or store smaller images with headrace convert "
           "--resize";
  }
  if (found.stage == "collate") {
    return "make the samples smaller, as by keeping images in uint8";
  }
  return found.stage_is_foreign
             ? "make that code quicker, or use headrace's own datasets and transforms"
             : "do less there, or use more cores";
}

const char* const kQuickerOrder =
    "more workers will not help, so read plain tar shards through datasets.open, and keep slow "
    "code out of the sampler and the source";

std::string with_no_workers(const Findings& found) {
  const Totals& totals = found.totals;
  if (totals.work < kHandover * static_cast<double>(totals.tasks)) {
    return "on batches that are too small for workers to help: use a larger batch_size";
  }
  if (totals.order > totals.work) {
    return fmt::format("mostly on finding the next samples: {}", kQuickerOrder);
  }
  return fmt::format("most of all on {}, in its own thread: set num_workers=\"auto\"",
                     largest_part(found));
}

std::string with_idle_workers(const Findings& found) {
  const Totals& totals = found.totals;
  const std::string idle = percent(1 - totals.busy_share());
  if (totals.work < kHandover * static_cast<double>(totals.tasks)) {
    return "on batches that cost more to hand over than to make: use a larger batch_size, or "
           "num_workers=0";
  }
  if (totals.order_share() > 0.5) {
    return fmt::format("on the one thread that finds the next samples: {}", kQuickerOrder);
  }
  return fmt::format(
      "though the workers are idle {} of theirs, so batches are made or taken unevenly: raise "
      "prefetch_factor to {}",
      idle, 2 * std::int64_t{found.setup.prefetch_factor});
}

std::string with_busy_workers(const Findings& found) {
  const Setup& setup = found.setup;
  const std::string part = "most of all on " + largest_part(found);
  const double cores_used = found.on_core * setup.workers;
  if (setup.remote) {
    return part + ": raise num_workers";
  }
  if (!setup.processes && setup.foreign && setup.workers > 1 && found.on_core < kBusy) {
    return part + ", and threads run Python one at a time: set worker_type=\"process\"";
  }
  if (setup.own_datasets && setup.tuned) {
    return part +
           ", and \"auto\" gives a dataset with a state in each worker only one: set num_workers "
           "to a number";
  }
  if (setup.workers < found.cores) {
    return part + (setup.tuned
                       ? fmt::format(", and \"auto\" has so far found use and memory for {} "
                                     "of {} cores: {}",
                                     setup.workers, found.cores, cheaper(found))
                       : fmt::format(": raise num_workers to {}", found.cores));
  }
  if (cores_used < kBusy * found.cores) {
    const double wanted = std::ceil(found.cores / std::max(found.on_core, 0.1));
    return fmt::format(
        "{}, and the workers are off their cores {} of that time: raise num_workers to {:.0f}, "
        "unless other programs are using the cores",
        part, percent(1 - found.on_core), std::max(wanted, setup.workers + 1.0));
  }
  return fmt::format("{}, with every core busy: {}", part, cheaper(found));
}

}  // namespace

Totals Totals::since(const Totals& earlier) const {
  return {loop - earlier.loop,         waited - earlier.waited,
          starting - earlier.starting, converting - earlier.converting,
          order - earlier.order,       work - earlier.work,
          capacity - earlier.capacity, tasks - earlier.tasks,
          calls - earlier.calls,       epochs - earlier.epochs};
}

double Totals::waiting_share() const {
  return share_of(waited - starting, loop - starting);
}

double Totals::order_share() const {
  return share_of(order, loop - starting);
}

double Totals::busy_share() const {
  return share_of(work, capacity);
}

std::string diagnose(const Findings& findings) {
  const Totals& totals = findings.totals;
  if (totals.calls < 2 || findings.stage.empty()) {
    return "Too few batches have been delivered to tell.";
  }
  const double share = share_of(totals.waited, totals.loop);
  const std::string waits = "The loop waits for data " + percent(share) + " of its time, ";
  if (share < kNegligible) {
    return waits + "so the loader is not the bottleneck: change nothing.";
  }
  if (totals.epochs > 1 && totals.starting > totals.waited / 2) {
    return waits + "mostly for the first batch of each epoch: " +
           (findings.setup.persistent || !findings.setup.processes
                ? "make the epochs longer with repeat(), or a shuffle buffer smaller."
                : "set persistent_workers=True.");
  }
  if (totals.waiting_share() < kNegligible) {
    return waits + "but only for the first batch, so the loader is not the bottleneck: change " +
           "nothing.";
  }
  if (totals.converting > (totals.waited - totals.starting) / 2) {
    return waits + "mostly on turning batches into Python objects: give arrays in place of many " +
           "small objects, or use a larger batch_size.";
  }
  return waits +
         (findings.setup.workers == 0   ? with_no_workers(findings)
          : totals.busy_share() < kBusy ? with_idle_workers(findings)
                                        : with_busy_workers(findings)) +
         ".";
}

}  // namespace hr
