#include "loader/stats/sample_counts.h"

#include <fmt/core.h>

namespace hr {
namespace {

constexpr std::size_t kMostListed = 10'000;
constexpr std::size_t kMostWarned = 10;

/// A shuffled stream has another number for the same file in each epoch.
std::string identity_of(const BadSample& bad) {
  const std::size_t source = bad.sample.find(" ('");
  return (source == std::string::npos ? bad.sample : bad.sample.substr(source)) + bad.error;
}

}  // namespace

void SampleCounts::record(const BatchResult& result, const Warn& warn) {
  std::vector<std::string> warnings;
  std::unique_lock lock(mutex_);
  stats_.batches += result.batch ? 1 : 0;
  stats_.samples += result.samples;
  stats_.replaced += result.replaced;
  stats_.skipped += result.bad.size() - result.replaced;
  for (const BadSample& bad : result.bad) {
    if (seen_.size() == kMostListed || !seen_.insert(identity_of(bad)).second) {
      continue;
    }
    stats_.errors.push_back(bad);
    if (seen_.size() <= kMostWarned) {
      warnings.push_back(fmt::format(
          "left out {}: {}{}", bad.sample, bad.error,
          seen_.size() == kMostWarned ? "\nFurther bad samples are only listed in stats()." : ""));
    }
  }
  lock.unlock();
  for (const std::string& warning : warnings) {
    warn(warning);
  }
}

void SampleCounts::add_tally(Tally tally) {
  const std::scoped_lock lock(mutex_);
  stats_.repeated += tally.repeated;
  stats_.dropped += tally.dropped;
}

void SampleCounts::add_restarts(int count) {
  const std::scoped_lock lock(mutex_);
  stats_.worker_restarts += static_cast<std::uint64_t>(count);
}

LoaderStats SampleCounts::stats() const {
  const std::scoped_lock lock(mutex_);
  return stats_;
}

}  // namespace hr
