#include "datapipes/formats/webdataset/indexed_shards.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/recycling.h"
#include "base/text.h"
#include "datapipes/formats/webdataset/webdataset.h"
#include "datapipes/scans/identity.h"
#include "datapipes/scans/parallel.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/lazy_file.h"
#include "datapipes/storage/path.h"
#include "datapipes/storage/prefetch.h"
#include "datapipes/storage/read_ahead.h"

namespace hr {
namespace {

// A process may have 65,530 mappings, and several datasets.
constexpr std::size_t kMostLoaded = 4096;
constexpr std::size_t kMostFetchedBytes = std::size_t{256} << 20;
constexpr std::size_t kMostAwaited = 65536;

std::size_t fetched_bytes(const OpenShard& shard) {
  return is_url(shard.file.path) ? shard.index.bytes().size() : 0;
}

class IndexedShards final : public MapPipe {
 public:
  IndexedShards(std::vector<ShardEntry> shards, std::unique_ptr<OpenShards> open,
                OpenOptions options, std::string description)
      : shards_(std::move(shards)),
        open_(std::move(open)),
        options_(std::move(options)),
        description_(std::move(description)) {
    starts_.reserve(shards_.size() + 1);
    for (const ShardEntry& shard : shards_) {
      starts_.push_back(starts_.back() + shard.samples);
      remote_ = remote_ || is_url(shard.path);
    }
  }

  std::string describe() const override { return description_; }
  std::uint64_t size() const override { return starts_.back(); }

  std::string identity() const override {
    return identity_.get([&] {
      return fmt::format("{} samples in {}", with_commas(size()), identity_of_shards(shards_));
    });
  }

  Value get(std::uint64_t index, const Place& /*place*/) const override {
    const std::size_t shard = shard_of(index);
    IndexView::Sample sample = opened(shard)->sample(index - starts_[shard]);
    Value fields = sample_of(sample.members, sample.key_length);
    recycle(sample.members);
    return fields;
  }

  void expect(std::uint64_t index, Key /*epoch*/) const override {
    if ((!remote_ && !is_reading_ahead()) || index >= size()) {
      return;
    }
    const std::size_t shard = shard_of(index);
    if (const std::shared_ptr<const OpenShard> open = open_->find(shard)) {
      prefetch_sample(*open, index - starts_[shard]);
    } else if (remote_) {
      open_->await(shard, index - starts_[shard]);
      prefetch_shard(shards_[shard]);
    }
  }

  std::string name(std::uint64_t index, Key /*epoch*/) const override {
    const std::size_t shard = shard_of(index);
    const std::uint64_t number = index - starts_[shard];
    try {
      if (const std::shared_ptr<const OpenShard> open = open_->find(shard)) {
        const IndexView::Sample sample = open->index.sample(number, open->file);
        return open->file.name + "/" + sample.members.front().name.substr(0, sample.key_length);
      }
    } catch (const DataError&) {
      // Reading the sample reports it.
    }
    return fmt::format("number {} of {}", number, public_name(shards_[shard].path));
  }

 private:
  std::size_t shard_of(std::uint64_t index) const {
    if (index >= size()) {
      throw std::out_of_range(
          fmt::format("index {} is out of range for {} samples", index, size()));
    }
    return static_cast<std::size_t>(std::ranges::upper_bound(starts_, index) - starts_.begin()) - 1;
  }

  /// Two threads may load one index at once. That is cheaper than a wait which a fork could orphan.
  std::shared_ptr<const OpenShard> opened(std::size_t shard) const {
    std::shared_ptr<const OpenShard> open = open_->find(shard);
    if (open != nullptr) {
      return open;
    }
    const ShardEntry& entry = shards_[shard];
    open = open_shard(entry, options_);
    if (open == nullptr || open->index.samples() != entry.samples ||
        open->index.stamp().size != entry.size) {
      throw DataError(quote(public_name(entry.path)) + " has changed since it was opened.");
    }
    const PrefetchGroup together;
    for (const std::uint64_t number : open_->add(shard, open)) {
      prefetch_sample(*open, number);
    }
    return open;
  }

  void prefetch_sample(const OpenShard& open, std::uint64_t number) const {
    try {
      IndexView::Sample sample = open.index.sample(number, open.file);
      for (File& member : sample.members) {
        const std::vector<std::string>& wanted = options_.columns;
        if (wanted.empty() ||
            std::ranges::count(wanted, lower_case(member.name.substr(sample.key_length + 1))) > 0) {
          prefetch(member);
        }
        recycle(member);
      }
      recycle(sample.members);
    } catch (const DataError&) {
      // Reading the sample reports it.
    }
  }

  std::vector<ShardEntry> shards_;
  std::unique_ptr<OpenShards> open_;
  OpenOptions options_;
  std::string description_;
  std::vector<std::uint64_t> starts_ = {0};
  bool remote_ = false;
  LazyIdentity identity_;
};

}  // namespace

std::shared_ptr<const OpenShard> OpenShards::find(std::size_t shard) const {
  const auto lock = lock_across_forks();
  const auto found = loaded_.find(shard);
  return found == loaded_.end() ? nullptr : found->second;
}

std::vector<std::uint64_t> OpenShards::add(std::size_t shard,
                                           const std::shared_ptr<const OpenShard>& open) {
  // Declared before the lock, so that they are unmapped after it is released.
  std::vector<std::shared_ptr<const OpenShard>> dropped;
  const auto lock = lock_across_forks();
  const auto [entry, is_new] = loaded_.try_emplace(shard, open);
  if (is_new && entry->second->stored) {
    droppable_.push_back(shard);
    bytes_ += fetched_bytes(*entry->second);
  }
  while (droppable_.size() > kMostLoaded || (bytes_ > kMostFetchedBytes && droppable_.size() > 1)) {
    dropped.push_back(std::move(loaded_.extract(droppable_.front()).mapped()));
    droppable_.pop_front();
    bytes_ -= fetched_bytes(*dropped.back());
  }
  auto awaited = awaited_.extract(shard);
  if (awaited.empty()) {
    return {};
  }
  awaited_count_ -= awaited.mapped().size();
  return std::move(awaited.mapped());
}

void OpenShards::await(std::size_t shard, std::uint64_t sample) {
  const auto lock = lock_across_forks();
  if (++awaited_count_ > kMostAwaited) {
    awaited_.clear();
    awaited_count_ = 1;
  }
  awaited_[shard].push_back(sample);
}

StagePtr indexed_shards_stage(std::vector<ShardEntry> shards, std::unique_ptr<OpenShards> open,
                              const OpenOptions& options, std::string description) {
  return std::make_shared<IndexedShards>(std::move(shards), std::move(open), options,
                                         std::move(description));
}

std::string identity_of_shards(const std::vector<ShardEntry>& shards) {
  std::vector<std::uint64_t> sizes;
  sizes.reserve(shards.size());
  for (const ShardEntry& shard : shards) {
    sizes.push_back(shard.size);
  }
  return identity_of_files(sizes, [&](std::size_t number) { return shards[number].path; });
}

}  // namespace hr
