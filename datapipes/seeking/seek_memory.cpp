#include "datapipes/seeking/seek_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "datapipes/scans/parallel.h"

#include "base/environment.h"

namespace hr::seeking {
namespace {

using Word = std::atomic_ref<std::uint64_t>;

/// Slots come in levels that each have four times as many, so that a small dataset touches few
/// pages. A key has a bucket in each, and takes the first empty slot.
constexpr std::size_t kBucket = 8;
constexpr std::size_t kFirstLevel = 512;
constexpr std::size_t kGrowth = 4;

/// A slot holds the top of its key above the place of its entry.
constexpr int kPlaceBits = 40;
constexpr std::uint64_t kPlaceMask = (std::uint64_t{1} << kPlaceBits) - 1;

/// A thirty-second of the memory, since each of a machine's eight ranks has one of these.
std::uint64_t default_budget() {
  if (const auto chosen = bytes_in_variable("HEADRACE_SEEK_MEMORY_BYTES")) {
    return *chosen;
  }
  auto memory = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (std::uint64_t limit = 0; std::ifstream(path) >> limit) {
      memory = std::min(memory, limit);
    }
  }
  return std::min(memory / 32, std::uint64_t{4} << 30);
}

struct Setting {
  std::optional<std::uint64_t> budget;
  std::shared_ptr<SeekMemory> memory;

  static Setting of(std::uint64_t bytes) {
    return {bytes, bytes == 0 ? nullptr : std::make_shared<SeekMemory>(bytes)};
  }
};

/// Call it under `lock_across_forks`. It is never destroyed, since workers may run through the
/// exit.
Setting& setting() {
  static auto* const kept = new Setting;
  return *kept;
}

}  // namespace

std::shared_ptr<SeekMemory> SeekMemory::current() {
  if (const auto lock = lock_across_forks(); setting().budget) {
    return setting().memory;
  }
  Setting fresh = Setting::of(default_budget());
  const auto lock = lock_across_forks();
  if (!setting().budget) {
    setting() = std::move(fresh);
  }
  return setting().memory;
}

std::uint64_t SeekMemory::set_budget(std::uint64_t bytes) {
  current();
  Setting other = Setting::of(bytes);
  const auto lock = lock_across_forks();
  std::swap(setting(), other);
  return *other.budget;
}

SeekMemory::SeekMemory(std::uint64_t bytes) {
  const std::size_t words = std::min(bytes / sizeof(std::uint64_t), kPlaceMask);
  // A slot for every 128 to 512 bytes. Entries are seldom smaller.
  first_entry_ = kBucket + kFirstLevel;
  for (std::size_t level = kFirstLevel * kGrowth; first_entry_ + level <= words / 16;
       level *= kGrowth) {
    first_entry_ += level;
  }
  void* start = words <= first_entry_
                    ? MAP_FAILED
                    : ::mmap(nullptr, words * sizeof(std::uint64_t), PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start != MAP_FAILED) {
    words_ = {static_cast<std::uint64_t*>(start), words};
    ::madvise(start, words_.size_bytes(), MADV_DONTDUMP);
  }
}

SeekMemory::~SeekMemory() {
  if (!words_.empty()) {
    ::munmap(words_.data(), words_.size_bytes());
  }
}

std::uint64_t* SeekMemory::slot_of(std::uint64_t key) const {
  for (std::size_t start = kBucket, level = kFirstLevel; start < first_entry_ && !words_.empty();
       start += level, level *= kGrowth) {
    for (std::uint64_t& slot : words_.subspan(start + key * kBucket % level, kBucket)) {
      const std::uint64_t held = Word(slot).load(std::memory_order_acquire);
      if (held == 0 || ((held ^ key) >> kPlaceBits == 0 &&
                        Word(words_[held & kPlaceMask]).load(std::memory_order_relaxed) == key)) {
        return &slot;
      }
    }
  }
  return nullptr;
}

bool SeekMemory::load(ContentKey key, Entry& entry) const {
  std::uint64_t* slot = slot_of(key.low);
  std::size_t place =
      slot == nullptr ? 0 : Word(*slot).load(std::memory_order_acquire) & kPlaceMask;
  if (place == 0 || entry.size() > words_.size() - place) {
    return false;
  }
  for (std::uint64_t& word : entry) {
    word = Word(words_[place++]).load(std::memory_order_relaxed);
  }
  return true;
}

void SeekMemory::store(const Entry& entry) {
  const std::uint64_t key = entry.front();
  std::uint64_t* slot = slot_of(key);
  if (slot == nullptr) {
    return;
  }
  std::uint64_t held = Word(*slot).load(std::memory_order_acquire);
  const std::size_t place =
      held != 0 ? held & kPlaceMask : first_entry_ + Word(words_[0]).fetch_add(entry.size());
  // Another key may have taken the slot since it was found empty.
  if (place + entry.size() > words_.size() ||
      (held != 0 && Word(words_[place]).load(std::memory_order_relaxed) != key)) {
    return;
  }
  for (std::size_t i = 0; i < entry.size(); ++i) {
    Word(words_[place + i]).store(entry[i], std::memory_order_relaxed);
  }
  if (held == 0) {
    Word(*slot).compare_exchange_strong(held, (key & ~kPlaceMask) | place);
  }
}

std::uint64_t SeekMemory::bytes_used() const {
  return words_.empty() ? 0
                        : sizeof(std::uint64_t) *
                              std::min(Word(words_[0]).load(), words_.size() - first_entry_);
}

}  // namespace hr::seeking
