/// Which index of a dataset comes next. Arguments and results are those of PyTorch's samplers.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/philox.h"

namespace hr {

/// An immutable rule that gives each epoch its order. Any position can be asked for at any time.
class Sampler {
 public:
  /// Maps a position below `size()` to an index.
  using Order = std::function<std::int64_t(std::uint64_t)>;
  using Rule = std::function<Order(Key)>;

  Sampler(std::uint64_t size, Rule rule) : size_(size), rule_(std::move(rule)) {}

  std::uint64_t size() const { return size_; }
  Order order(Key epoch) const { return rule_(epoch); }

 private:
  std::uint64_t size_;
  Rule rule_;
};

/// 0, 1, 2 and so on, in every epoch.
struct SequentialSampler : Sampler {
  explicit SequentialSampler(std::uint64_t size);
};

/// Without replacement, more than `size` samples are one permutation after another.
struct RandomSampler : Sampler {
  explicit RandomSampler(std::uint64_t size, bool replacement = false,
                         std::optional<std::uint64_t> num_samples = std::nullopt);
};

/// These indices, in a new order each epoch.
struct SubsetRandomSampler : Sampler {
  explicit SubsetRandomSampler(std::vector<std::int64_t> indices);
};

/// Weights are finite, not negative, and need not add up to 1.
struct WeightedRandomSampler : Sampler {
  WeightedRandomSampler(std::span<const double> weights, std::uint64_t num_samples,
                        bool replacement = true);
};

/// Every `num_replicas`-th position from `rank` on. The order starts again to give every rank as
/// many, unless `drop_last` cuts it short instead.
struct DistributedSampler : Sampler {
  DistributedSampler(std::uint64_t size, std::uint64_t num_replicas, std::uint64_t rank,
                     bool shuffle = true, bool drop_last = false);
};

/// Cuts a sampler's order into batches.
class BatchSampler {
 public:
  BatchSampler(Sampler sampler, std::uint64_t batch_size, bool drop_last);

  std::uint64_t size() const;
  const Sampler& sampler() const { return sampler_; }
  std::uint64_t batch_size() const { return batch_size_; }
  bool drop_last() const { return drop_last_; }

  /// The indices of batch `number`, in an order that `sampler()` gave.
  std::vector<std::int64_t> batch(const Sampler::Order& order, std::uint64_t number) const;

 private:
  Sampler sampler_;
  std::uint64_t batch_size_;
  bool drop_last_;
};

/// How many batches `size` samples make.
inline std::uint64_t batch_count(std::uint64_t size, std::uint64_t batch_size, bool drop_last) {
  return size / batch_size + (!drop_last && size % batch_size != 0 ? 1 : 0);
}

/// Whether `count` samples in hand are given as a batch.
inline bool fills_batch(std::uint64_t count, std::uint64_t batch_size, bool drop_last) {
  return count >= (drop_last ? batch_size : 1);
}

}  // namespace hr
