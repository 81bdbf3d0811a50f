/// Keeps blocks that hold many samples and must be decoded whole: row groups, compressed shards.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace hr {

/// All caches of a process share $HEADRACE_BLOCK_CACHE_BYTES, by default 2 GiB; the block that a
/// thread used last is kept in any case. A thread that reads blocks in order leaves few behind.
/// Safe to share between threads, and empty in the child of a fork.
class BlockCache {
 public:
  struct Block {
    std::shared_ptr<const void> content;
    std::uint64_t bytes = 0;
  };

  BlockCache();
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache();

  /// While one thread runs `load`, others that want the block wait. A failure is not kept.
  template <class T>
  std::shared_ptr<const T> get(std::uint64_t number, const std::function<Block()>& load) const {
    return std::static_pointer_cast<const T>(fetch(number, load));
  }

  /// The block if it is there already, else null.
  std::shared_ptr<const void> peek(std::uint64_t number) const;

 private:
  std::shared_ptr<const void> fetch(std::uint64_t number, const std::function<Block()>& load) const;

  std::uint64_t id_;
};

}  // namespace hr
