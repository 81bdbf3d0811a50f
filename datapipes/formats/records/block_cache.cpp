#include "datapipes/formats/records/block_cache.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <list>
#include <mutex>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <vector>

#include "base/cancellation.h"
#include "base/environment.h"

namespace hr {
namespace {

// A thread reads in order once it has moved forward twice in a row, each time after several reads
// of one block. A shuffle hardly ever does that.
constexpr int kReadsOfAStay = 4;
constexpr int kAdvancesInOrder = 2;

// So many large blocks, each pushed out before it had as many reads as a stay, draw a warning.
constexpr std::uint64_t kWastedBlocks = 32;
constexpr std::uint64_t kLargeBlockBytes = 1 << 20;

constexpr const char* kWasteWarning =
    "headrace: whole row groups or shards are being decoded for a sample or two each, since those "
    "in use do not fit in memory. Use shuffle(block=n, lanes=k) with fewer lanes than fit, or "
    "shuffle(n), or raise $HEADRACE_BLOCK_CACHE_BYTES.\n";

/// Freeing a block may take Python's lock, so it waits until ours is released.
using Dropped = std::vector<std::shared_ptr<const void>>;

struct Name {
  std::uint64_t cache;
  std::uint64_t number;
};

struct Entry {
  /// Without content while it is being loaded.
  BlockCache::Block block;
  std::list<Name>::iterator age;
  std::uint64_t reads = 1;
};

struct Reader {
  std::uint64_t number = 0;
  std::uint64_t reads = 0;
  std::uint64_t advances = 0;
};

struct Shelf {
  std::unordered_map<std::uint64_t, Entry> entries;
  std::unordered_map<std::thread::id, Reader> readers;
  /// Left behind in order, but a slower thread may yet want them.
  std::deque<std::uint64_t> passed;
};

struct State {
  std::mutex mutex;
  std::condition_variable loaded;
  std::unordered_map<std::uint64_t, Shelf> shelves;
  /// The loaded entries, the least recently used first.
  std::list<Name> ages;
  std::uint64_t bytes = 0;
  std::uint64_t wasted = 0;

  void drop_unless_used(Shelf& shelf, std::uint64_t number, Dropped& dropped) {
    for (const auto& [thread, reader] : shelf.readers) {
      if (reader.number == number) {
        return;
      }
    }
    const auto found = shelf.entries.find(number);
    if (found != shelf.entries.end() && found->second.block.content) {
      const Entry& entry = found->second;
      if (entry.reads < kReadsOfAStay && entry.block.bytes >= kLargeBlockBytes &&
          ++wasted == kWastedBlocks) {
        std::fputs(kWasteWarning, stderr);
      }
      release(found->second, dropped);
      shelf.entries.erase(found);
    }
  }

  void release(Entry& entry, Dropped& dropped) {
    bytes -= entry.block.bytes;
    ages.erase(entry.age);
    dropped.push_back(std::move(entry.block.content));
  }

  void note_read(Shelf& shelf, std::uint64_t number, Dropped& dropped) {
    Reader& reader = shelf.readers[std::this_thread::get_id()];
    if (reader.number != number) {
      const bool advances = number > reader.number && reader.reads >= kReadsOfAStay;
      if (advances && reader.advances + 1 >= kAdvancesInOrder) {
        shelf.passed.push_back(reader.number);
      }
      reader = {number, 0, advances ? reader.advances + 1 : 0};
      for (; shelf.passed.size() >= shelf.readers.size(); shelf.passed.pop_front()) {
        drop_unless_used(shelf, shelf.passed.front(), dropped);
      }
    }
    ++reader.reads;
  }

  void shrink(std::uint64_t budget, Dropped& dropped) {
    for (auto age = ages.begin(); bytes > budget && age != ages.end();) {
      const Name name = *age++;
      drop_unless_used(shelves[name.cache], name.number, dropped);
    }
  }
};

State& state() {
  // Never freed. A child starts anew, since another thread may have held the lock at the fork.
  static State* current = [] {
    ::pthread_atfork(nullptr, nullptr, [] { new (&state()) State(); });
    return new State();
  }();
  return *current;
}

std::uint64_t budget() {
  return bytes_in_variable("HEADRACE_BLOCK_CACHE_BYTES").value_or(std::uint64_t{2} << 30);
}

std::atomic<std::uint64_t> caches = 0;

}  // namespace

BlockCache::BlockCache() : id_(++caches) {
  state();
}

BlockCache::~BlockCache() {
  State& all = state();
  Dropped dropped;
  const std::scoped_lock lock(all.mutex);
  for (auto& [number, entry] : all.shelves[id_].entries) {
    all.release(entry, dropped);
  }
  all.shelves.erase(id_);
}

std::shared_ptr<const void> BlockCache::peek(std::uint64_t number) const {
  State& all = state();
  const std::scoped_lock lock(all.mutex);
  const Shelf& shelf = all.shelves[id_];
  const auto found = shelf.entries.find(number);
  return found == shelf.entries.end() ? nullptr : found->second.block.content;
}

std::shared_ptr<const void> BlockCache::fetch(std::uint64_t number,
                                              const std::function<Block()>& load) const {
  State& all = state();
  Dropped dropped;
  std::unique_lock lock(all.mutex);
  Shelf& shelf = all.shelves[id_];
  all.note_read(shelf, number, dropped);
  for (auto found = shelf.entries.find(number); found != shelf.entries.end();
       found = shelf.entries.find(number)) {
    if (Entry& entry = found->second; entry.block.content) {
      ++entry.reads;
      all.ages.splice(all.ages.end(), all.ages, entry.age);
      return entry.block.content;
    }
    all.loaded.wait_for(lock, std::chrono::milliseconds(50));
    lock.unlock();
    check_cancelled();
    lock.lock();
  }
  const std::uint64_t most = budget();
  Entry& entry = shelf.entries[number];
  lock.unlock();
  dropped.clear();
  Block block;
  try {
    block = load();
  } catch (...) {
    lock.lock();
    shelf.entries.erase(number);
    all.loaded.notify_all();
    throw;
  }
  lock.lock();
  entry = {block, all.ages.insert(all.ages.end(), {id_, number})};
  all.bytes += block.bytes;
  all.shrink(most, dropped);
  all.loaded.notify_all();
  return std::move(block.content);
}

}  // namespace hr
