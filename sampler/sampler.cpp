#include "sampler/sampler.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <stdexcept>

#include "sampler/permutation.h"

namespace hr {
namespace {

using Order = Sampler::Order;

Order in_sequence(Key /*epoch*/) {
  return [](std::uint64_t position) { return static_cast<std::int64_t>(position); };
}

Order permutations(std::uint64_t size, Key epoch) {
  return [size, epoch, first = Permutation(size, epoch.fold(0))](std::uint64_t position) {
    return static_cast<std::int64_t>(
        position < size ? first[position]
                        : Permutation(size, epoch.fold(position / size))[position % size]);
  };
}

Sampler::Rule random_rule(std::uint64_t size, bool replacement) {
  return [size, replacement](Key epoch) -> Order {
    if (!replacement) {
      return permutations(size, epoch);
    }
    return [size, epoch](std::uint64_t position) {
      return static_cast<std::int64_t>(Rng(epoch.fold(position)).below(size));
    };
  };
}

Sampler subset_sampler(std::vector<std::int64_t> indices) {
  auto shared = std::make_shared<const std::vector<std::int64_t>>(std::move(indices));
  return {shared->size(), [shared](Key epoch) -> Order {
            return [shared, order = Permutation(shared->size(), epoch)](std::uint64_t position) {
              return (*shared)[order[position]];
            };
          }};
}

void check_weights(std::span<const double> weights, std::uint64_t needed) {
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (!std::isfinite(weights[i]) || weights[i] < 0) {
      throw std::invalid_argument(
          fmt::format("weight {} is {}; weights must be finite and not negative", i, weights[i]));
    }
  }
  const auto positive = std::ranges::count_if(weights, [](double weight) { return weight > 0; });
  if (static_cast<std::uint64_t>(positive) < needed) {
    throw std::invalid_argument(
        fmt::format("{} weights are above zero, and at least {} must be", positive, needed));
  }
}

/// The weights over their largest, so that their sum cannot overflow.
std::vector<double> scaled_weights(std::span<const double> weights) {
  const double largest = *std::ranges::max_element(weights);
  std::vector<double> scaled(weights.size());
  std::ranges::transform(weights, scaled.begin(), [&](double weight) { return weight / largest; });
  return scaled;
}

Sampler::Rule weighted_with_replacement(std::span<const double> weights) {
  check_weights(weights, 1);
  auto sums = std::make_shared<std::vector<double>>(scaled_weights(weights));
  std::partial_sum(sums->begin(), sums->end(), sums->begin());
  return [sums](Key epoch) -> Order {
    return [sums, epoch](std::uint64_t position) -> std::int64_t {
      // On (0, total], so that it never stops at a weight of zero.
      const double point = (1 - Rng(epoch.fold(position)).uniform()) * sums->back();
      return std::ranges::lower_bound(*sums, point) - sums->begin();
    };
  };
}

Sampler::Rule weighted_without_replacement(std::span<const double> weights, std::uint64_t count) {
  check_weights(weights, std::max<std::uint64_t>(count, 1));
  auto rates = std::make_shared<const std::vector<double>>(weights.begin(), weights.end());
  return [rates](Key epoch) -> Order {
    // An exponential race: each index arrives at the rate of its weight. Times are kept as
    // logarithms, since a tiny weight's would overflow and tie with a weight of zero.
    auto arrivals = std::make_shared<std::vector<std::pair<double, std::int64_t>>>();
    Rng rng(epoch);
    for (std::size_t i = 0; i < rates->size(); ++i) {
      const double wait = -std::log(1 - rng.uniform());
      const double rate = (*rates)[i];
      arrivals->emplace_back(rate > 0 ? std::log(wait) - std::log(rate) : INFINITY, i);
    }
    std::ranges::sort(*arrivals);
    return [arrivals](std::uint64_t position) { return (*arrivals)[position].second; };
  };
}

Sampler distributed_sampler(std::uint64_t size, std::uint64_t replicas, std::uint64_t rank,
                            bool shuffle, bool drop_last) {
  if (rank >= replicas) {
    throw std::invalid_argument(
        fmt::format("rank {} is not below num_replicas, which is {}", rank, replicas));
  }
  return {batch_count(size, replicas, drop_last), [=](Key epoch) -> Order {
            const Order all = shuffle ? permutations(size, epoch) : in_sequence(epoch);
            return [=](std::uint64_t position) { return all((position * replicas + rank) % size); };
          }};
}

}  // namespace

SequentialSampler::SequentialSampler(std::uint64_t size) : Sampler(size, in_sequence) {}

RandomSampler::RandomSampler(std::uint64_t size, bool replacement,
                             std::optional<std::uint64_t> num_samples)
    : Sampler(num_samples.value_or(size), random_rule(size, replacement)) {
  if (size == 0 && num_samples.value_or(0) > 0) {
    throw std::invalid_argument("cannot draw samples from an empty dataset");
  }
}

SubsetRandomSampler::SubsetRandomSampler(std::vector<std::int64_t> indices)
    : Sampler(subset_sampler(std::move(indices))) {}

WeightedRandomSampler::WeightedRandomSampler(std::span<const double> weights,
                                             std::uint64_t num_samples, bool replacement)
    : Sampler(num_samples, replacement ? weighted_with_replacement(weights)
                                       : weighted_without_replacement(weights, num_samples)) {}

DistributedSampler::DistributedSampler(std::uint64_t size, std::uint64_t num_replicas,
                                       std::uint64_t rank, bool shuffle, bool drop_last)
    : Sampler(distributed_sampler(size, num_replicas, rank, shuffle, drop_last)) {}

BatchSampler::BatchSampler(Sampler sampler, std::uint64_t batch_size, bool drop_last)
    : sampler_(std::move(sampler)), batch_size_(batch_size), drop_last_(drop_last) {
  if (batch_size == 0) {
    throw std::invalid_argument("batch_size must be at least 1");
  }
}

std::uint64_t BatchSampler::size() const {
  return batch_count(sampler_.size(), batch_size_, drop_last_);
}

std::vector<std::int64_t> BatchSampler::batch(const Order& order, std::uint64_t number) const {
  if (number >= size()) {
    throw std::out_of_range(fmt::format("there is no batch {} among {}", number, size()));
  }
  std::uint64_t position = number * batch_size_;
  std::vector<std::int64_t> indices(std::min(batch_size_, sampler_.size() - position));
  std::ranges::generate(indices, [&] { return order(position++); });
  return indices;
}

}  // namespace hr
