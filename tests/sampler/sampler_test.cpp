#include "sampler/sampler.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <stdexcept>

#include "sampler/permutation.h"

using hr::Key;
using Indices = std::vector<std::int64_t>;

namespace {

Indices epoch_of(const hr::Sampler& sampler, std::uint64_t key = 0) {
  const hr::Sampler::Order order = sampler.order(Key(key));
  Indices indices;
  for (std::uint64_t position = 0; position < sampler.size(); ++position) {
    indices.push_back(order(position));
  }
  return indices;
}

Indices sorted(Indices indices) {
  std::ranges::sort(indices);
  return indices;
}

Indices range(std::size_t size) {
  Indices indices(size);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

/// Whether `counts` could be draws with these odds: Pearson's statistic is within five of its
/// standard deviations, and nothing impossible was drawn. No odds means equal ones.
bool plausible(const std::vector<double>& counts, std::vector<double> odds = {}) {
  odds.resize(counts.size(), 1);
  const double scale = std::accumulate(counts.begin(), counts.end(), 0.0) /
                       std::accumulate(odds.begin(), odds.end(), 0.0);
  double statistic = 0;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const double expected = odds[i] * scale;
    statistic += counts[i] == expected ? 0 : std::pow(counts[i] - expected, 2) / expected;
  }
  const auto freedom = static_cast<double>(counts.size() - 1);
  return statistic < freedom + 5 * std::sqrt(2 * freedom);
}

std::vector<double> histogram(const Indices& indices, std::size_t size) {
  std::vector<double> counts(size);
  for (const std::int64_t index : indices) {
    ++counts.at(index);
  }
  return counts;
}

}  // namespace

TEST_CASE("a shuffle visits every index once, at every awkward size") {
  Indices sizes = range(70);
  sizes.insert(sizes.end(), {255, 256, 257, 4095, 4096, 4097, 4225, 65521, 65537});
  for (const std::int64_t size : sizes) {
    REQUIRE(sorted(epoch_of(hr::RandomSampler(size), size)) == range(size));
  }
  CHECK_THROWS_AS(hr::Permutation(5, Key())[5], std::out_of_range);
}

TEST_CASE("a huge permutation spreads neighbours over its whole range, without repeats") {
  for (const std::uint64_t size : {(1UL << 32) + 1, 1'000'000'000'039UL, 1UL << 63, UINT64_MAX}) {
    const hr::Permutation permutation(size, Key(7));
    std::set<std::uint64_t> seen;
    std::vector<double> sixteenths(16);
    for (std::uint64_t i = 0; i < 4000; ++i) {
      const std::uint64_t index = permutation[i % 2 == 0 ? i : size - i];
      REQUIRE(index < size);
      seen.insert(index);
      ++sixteenths[index / (size / 16 + 1)];
    }
    CHECK(seen.size() == 4000);
    CHECK(plausible(sixteenths));
  }
}

TEST_CASE("every order of a few samples is equally likely") {
  for (const auto& [size, orders] : {std::pair(2, 2), {3, 6}, {4, 24}, {5, 120}}) {
    std::map<Indices, double> seen;
    for (int key = 0; key < 6000; ++key) {
      ++seen[epoch_of(hr::RandomSampler(size), key)];
    }
    std::vector<double> counts;
    std::ranges::transform(seen, std::back_inserter(counts), [](auto& one) { return one.second; });
    CHECK(counts.size() == orders);
    CHECK(plausible(counts));
  }
}

TEST_CASE("in a large shuffle, an index says nothing about its position or the next index") {
  const Indices order = epoch_of(hr::RandomSampler(50000), 8);
  std::vector<double> by_position(100);
  std::vector<double> by_neighbour(100);
  for (std::size_t i = 0; i + 1 < order.size(); ++i) {
    ++by_position[i / 5000 * 10 + order[i] / 5000];
    ++by_neighbour[order[i] / 5000 * 10 + order[i + 1] / 5000];
  }
  CHECK(plausible(by_position));
  CHECK(plausible(by_neighbour));
}

TEST_CASE("an epoch's key decides its order") {
  const hr::SubsetRandomSampler sampler({9, 9, -1, 40, 7, 3, 12, 100});
  CHECK(epoch_of(sampler, 1) == epoch_of(sampler, 1));
  CHECK(epoch_of(sampler, 1) != epoch_of(sampler, 2));
  CHECK(sorted(epoch_of(sampler)) == Indices{-1, 3, 7, 9, 9, 12, 40, 100});
}

TEST_CASE("more samples than the dataset has are fresh permutations, one after another") {
  const Indices all = epoch_of(hr::RandomSampler(20, false, 45));
  const Indices first(all.begin(), all.begin() + 20);
  const Indices second(all.begin() + 20, all.begin() + 40);
  CHECK(all.size() == 45);
  CHECK(first != second);
  CHECK(sorted(first) == range(20));
  CHECK(sorted(second) == range(20));
  CHECK_THROWS_AS(hr::RandomSampler(0, true, 1), std::invalid_argument);
}

TEST_CASE("draws with replacement follow their weights, at any scale") {
  CHECK(plausible(histogram(epoch_of(hr::RandomSampler(7, true, 20000)), 7)));
  const std::vector<double> odds = {0, 1, 0, 5, 2, 8, 0};
  for (const double scale : {1.0, 2e307, 1e-310}) {
    std::vector<double> weights = odds;
    for (double& weight : weights) {
      weight *= scale;
    }
    CHECK(plausible(histogram(epoch_of(hr::WeightedRandomSampler(weights, 20000)), 7), odds));
  }
}

TEST_CASE("weighted draws without replacement are one draw after another from what is left") {
  const std::vector<double> weights = {1, 2, 0, 5};
  const hr::WeightedRandomSampler sampler(weights, 2, false);
  std::vector<double> counts(16);
  for (int key = 0; key < 20000; ++key) {
    const Indices pair = epoch_of(sampler, key);
    ++counts[pair[0] * 4 + pair[1]];
  }
  std::vector<double> odds(16);
  for (int i = 0; i < 16; ++i) {
    odds[i] = i / 4 == i % 4 ? 0 : weights[i / 4] * weights[i % 4] / (8 - weights[i / 4]);
  }
  CHECK(plausible(counts, odds));
}

TEST_CASE("the tiniest weight is still drawn before a weight of zero") {
  const std::vector<double> weights = {0, 1e-300, 1e300};
  CHECK(epoch_of(hr::WeightedRandomSampler(weights, 2, false)) == Indices{2, 1});
}

TEST_CASE("weights that cannot be drawn from are refused") {
  for (const auto& bad : {std::vector<double>{}, {0, 0}, {1, -1}, {1, NAN}, {1, INFINITY}}) {
    CHECK_THROWS_AS(hr::WeightedRandomSampler(bad, 1, true), std::invalid_argument);
    CHECK_THROWS_AS(hr::WeightedRandomSampler(bad, 1, false), std::invalid_argument);
  }
  CHECK_THROWS_AS(hr::WeightedRandomSampler(std::vector{1.0, 0.0}, 2, false),
                  std::invalid_argument);
}

TEST_CASE("ranks get the indices that PyTorch's DistributedSampler gives them") {
  const auto ranks = [](std::uint64_t size, std::uint64_t replicas, bool drop_last) {
    std::vector<Indices> all(replicas);
    for (std::uint64_t rank = 0; rank < replicas; ++rank) {
      all[rank] = epoch_of(hr::DistributedSampler(size, replicas, rank, false, drop_last));
    }
    return all;
  };
  // Printed by torch.utils.data.DistributedSampler with shuffle=False.
  CHECK(ranks(7, 3, false) == std::vector<Indices>{{0, 3, 6}, {1, 4, 0}, {2, 5, 1}});
  CHECK(ranks(7, 3, true) == std::vector<Indices>{{0, 3}, {1, 4}, {2, 5}});
  CHECK(ranks(2, 5, false) == std::vector<Indices>{{0}, {1}, {0}, {1}, {0}});
  CHECK(ranks(2, 3, true) == std::vector<Indices>(3));
  CHECK(ranks(0, 2, false) == std::vector<Indices>(2));
  CHECK_THROWS_AS(hr::DistributedSampler(7, 3, 3), std::invalid_argument);
}

TEST_CASE("shuffled ranks interleave into one permutation, which then starts again") {
  Indices all(24);
  for (std::uint64_t rank = 0; rank < 4; ++rank) {
    const Indices own = epoch_of(hr::DistributedSampler(22, 4, rank), 9);
    for (std::size_t i = 0; i < own.size(); ++i) {
      all.at(i * 4 + rank) = own[i];
    }
  }
  CHECK(Indices{all[22], all[23]} == Indices{all[0], all[1]});
  all.resize(22);
  CHECK(all != range(22));
  CHECK(sorted(all) == range(22));
}

TEST_CASE("the last batch is short, or dropped") {
  const hr::BatchSampler batches(hr::SequentialSampler(7), 3, false);
  const auto order = batches.sampler().order(Key());
  CHECK(batches.batch(order, 1) == Indices{3, 4, 5});
  CHECK(batches.batch(order, 2) == Indices{6});
  CHECK_THROWS_AS(batches.batch(order, 3), std::out_of_range);
  CHECK(hr::BatchSampler(hr::SequentialSampler(7), 3, true).size() == 2);
  CHECK(hr::BatchSampler(hr::SequentialSampler(7), UINT64_MAX, false).size() == 1);
  CHECK_THROWS_AS(hr::BatchSampler(hr::SequentialSampler(7), 0, true), std::invalid_argument);
}
