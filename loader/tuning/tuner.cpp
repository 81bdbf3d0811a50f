#include "loader/tuning/tuner.h"

#include <algorithm>
#include <utility>

namespace hr {
namespace {

constexpr double kStarved = 0.02;
constexpr double kBusy = 0.7;
constexpr double kSaturated = 0.8;
/// The share of the gain that more workers promise which they must bring.
constexpr double kLeastGain = 0.05;
constexpr int kLongestRest = 256;
constexpr int kIdleObservations = 8;

int step_down(int workers) {
  return std::max(workers - std::max(workers / 4, 1), 1);
}

}  // namespace

void Tuner::observe(const Observation& seen) {
  const std::optional<Trial> trial = std::exchange(trial_, std::nullopt);
  const auto workers = static_cast<std::uint64_t>(setting_.workers);
  const std::uint64_t batch = std::max<std::uint64_t>(seen.batch_memory, 1);
  const std::uint64_t one_worker =
      seen.worker_memory + batch * (static_cast<std::uint64_t>(setting_.prefetch_factor) + 1);
  if (setting_.workers > seen.most_workers) {
    setting_.workers = seen.most_workers;
    return;
  }
  // One worker's worth stays free. Only half the rest is taken at a time, so that giving one up
  // does not make room to take it back, and other ranks can do the same.
  if (seen.free_memory < one_worker) {
    save_memory();
    return;
  }
  const std::uint64_t spare = (seen.free_memory - one_worker) / 2;
  if (seen.waiting <= kStarved) {
    drop_idle_workers(seen);
    return;
  }
  idle_for_ = 0;
  if (trial) {
    const double promised = static_cast<double>(setting_.workers) / trial->workers - 1;
    if (seen.batches_per_second < trial->batches_per_second * (1 + kLeastGain * promised)) {
      setting_.workers = trial->workers;
      rest_ = std::exchange(next_rest_, std::min(2 * next_rest_, kLongestRest));
      return;
    }
  }
  if (seen.busy > kBusy && add_workers(seen, spare / one_worker)) {
    return;
  }
  // The loop waits at one time and the workers at another, which a longer queue evens out.
  if (seen.busy < kSaturated && seen.ordering < kBusy && setting_.prefetch_factor < kMostPrefetch) {
    const int wanted = std::min(setting_.prefetch_factor, kMostPrefetch - setting_.prefetch_factor);
    setting_.prefetch_factor +=
        static_cast<int>(std::min(static_cast<std::uint64_t>(wanted), spare / workers / batch));
  }
}

void Tuner::save_memory() {
  if (setting_.prefetch_factor > given_prefetch_) {
    setting_.prefetch_factor = std::max(setting_.prefetch_factor / 2, given_prefetch_);
  } else if (setting_.workers > 1) {
    setting_.workers = step_down(setting_.workers);
  } else {
    setting_.prefetch_factor = 1;
  }
}

bool Tuner::add_workers(const Observation& seen, std::uint64_t affordable) {
  if (rest_ > 0) {
    --rest_;
    return false;
  }
  const int wanted = std::min(setting_.workers, seen.most_workers - setting_.workers);
  const auto more = static_cast<int>(std::min(static_cast<std::uint64_t>(wanted), affordable));
  if (more > 0) {
    trial_ = Trial{setting_.workers, seen.batches_per_second};
    setting_.workers += more;
  }
  return more > 0;
}

void Tuner::drop_idle_workers(const Observation& seen) {
  const int fewer = step_down(setting_.workers);
  idle_for_ = seen.busy * setting_.workers < kBusy * fewer ? idle_for_ + 1 : 0;
  if (idle_for_ == kIdleObservations) {
    setting_.workers = fewer;
    idle_for_ = 0;
  }
}

}  // namespace hr
