#include "workers/slab_allocator.h"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "value/wire.h"
#include "workers/origin.h"
#include "workers/slab_pins.h"

namespace hr {
namespace {

/// A free slab is given up once this many requests have passed it over.
constexpr std::uint64_t kPatience = 64;

/// Each new shared slab holds a descriptor until it is announced. Past this many in one task,
/// requests go to the heap, and are packed together when they are sent.
constexpr std::size_t kMostUnannounced = 32;

struct Slab {
  Slab(std::uint64_t number, int fd, std::size_t size) : id(number), memory(fd, size) {}

  std::uint64_t id;
  Mapping memory;
  const Storage* storage = nullptr;  // while it is in use
  std::uint64_t freed_at = 0;
  bool retired = false;
};

/// Up to an eighth more, so that batches of nearly one size fit each other's slabs.
std::size_t rounded(std::size_t size) {
  const std::size_t step = std::bit_floor(size) / 8;
  return (size + step - 1) / step * step;
}

}  // namespace

struct SlabAllocator::State {
  explicit State(bool is_shared) : shared(is_shared) {}

  std::shared_ptr<Slab> reuse(std::size_t size) {
    ++requests;
    // From the back: the slab freed last is the likeliest to be in the cache.
    const auto fit = std::find_if(free.rbegin(), free.rend(), [size](const auto& slab) {
      return slab->memory.size() >= size && slab->memory.size() / 2 <= size;
    });
    std::shared_ptr<Slab> slab;
    if (fit != free.rend()) {
      slab = std::move(*fit);
      free.erase(std::next(fit).base());
    }
    while (!free.empty() && requests - free.front()->freed_at > kPatience + used.size()) {
      forget(*free.front());
      free.erase(free.begin());
    }
    return slab;
  }

  std::shared_ptr<Slab> create(std::size_t size) {
    UniqueFd file = shared ? memory_file("headrace-batch", rounded(size)) : UniqueFd();
    auto slab = std::make_shared<Slab>(++last_id, file.get(), rounded(size));
    if (shared) {
      changes.push_back({slab->id, slab->memory.size(), std::move(file)});
      ++unannounced;
    }
    return slab;
  }

  void take_back(const std::shared_ptr<Slab>& slab) {
    if (!origin.is_here()) {
      return;
    }
    const std::scoped_lock lock(mutex);
    used.erase(slab->storage);
    slab->freed_at = requests;
    slab->retired || abandoned ? forget(*slab) : free.push_back(slab);
  }

  void forget(const Slab& slab) {
    if (shared) {
      changes.push_back({slab.id, 0, {}});
    }
  }

  const bool shared;
  const Origin origin;
  std::mutex mutex;
  std::vector<std::shared_ptr<Slab>> free;  // oldest first
  std::map<const Storage*, Slab*> used;
  std::vector<Change> changes;
  std::size_t unannounced = 0;
  std::uint64_t last_id = 0;
  std::uint64_t requests = 0;
  bool abandoned = false;
};

SlabAllocator::SlabAllocator(bool shared) : state_(std::make_shared<State>(shared)) {}

SlabAllocator::~SlabAllocator() {
  if (state_->origin.is_here()) {
    const std::scoped_lock lock(state_->mutex);
    state_->abandoned = true;
    state_->free.clear();
  }
}

std::shared_ptr<Storage> SlabAllocator::allocate(std::size_t size) {
  if (size < kAttachmentBytes) {
    return heap_allocator().allocate(size);
  }
  std::unique_lock lock(state_->mutex);
  std::shared_ptr<Slab> slab = state_->reuse(size);
  const bool fresh = slab == nullptr;
  if (fresh && state_->unannounced >= kMostUnannounced) {
    return heap_allocator().allocate(size);
  }
  slab = fresh ? state_->create(size) : slab;
  auto storage =
      slab_storage({slab, &slab->memory}, size, [state = state_, slab] { state->take_back(slab); });
  slab->storage = storage.get();
  state_->used[storage.get()] = slab.get();
  lock.unlock();
  if (fresh) {
    slab->memory.populate(size);
  }
  return storage;
}

std::uint64_t SlabAllocator::slab_of(const Storage& storage) const {
  const std::scoped_lock lock(state_->mutex);
  const auto found = state_->used.find(&storage);
  return found == state_->used.end() ? 0 : found->second->id;
}

void SlabAllocator::retire(const Storage& storage) {
  const std::scoped_lock lock(state_->mutex);
  state_->used.at(&storage)->retired = true;
}

std::vector<SlabAllocator::Change> SlabAllocator::take_changes() {
  const std::scoped_lock lock(state_->mutex);
  state_->unannounced = 0;
  return std::exchange(state_->changes, {});
}

}  // namespace hr
