/// Keeps what one sample has finished with for the next, so that a sample costs no allocation.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#if defined(__SANITIZE_ADDRESS__)
#define HR_UNDER_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HR_UNDER_ASAN
#endif
#endif

namespace hr {

/// ASan sees a use after free only of memory that was really freed.
#ifdef HR_UNDER_ASAN
inline constexpr bool kKeepsSpares = false;
#else
inline constexpr bool kKeepsSpares = true;
#endif

// Note [Spares]
// Each thread has a small shelf for each size. What overflows it goes to a depot, from which any
// thread refills its shelf, so things may be made on one thread and die on another. What overflows
// the depot is freed. Nobody waits for a depot: a thread that finds it taken uses the heap, as does
// a forked child that inherits it taken. Depots are never destroyed, and a thread whose shelves
// have gone uses the heap too, so things may die at any point of an exit.

/// Owners of memory, in `kSizes` sizes. A moved-from T owns none, and destroying a T only frees.
template <class T, std::size_t kSizes>
class Spares {
 public:
  /// An empty T if there is none.
  static T take(std::size_t size) noexcept {
    Shelf* shelf = shelf_for(size);
    if (shelf == nullptr || (shelf->count == 0 && !refill(*shelf, size))) {
      return T();
    }
    return std::move(shelf->items[--shelf->count]);
  }

  /// Leaves `item` alone if there is no room. `bytes` is about what a T of this size owns.
  static void offer(std::size_t size, std::size_t bytes, T& item) noexcept {
    Shelf* shelf = shelf_for(size);
    if (shelf == nullptr) {
      return;
    }
    const bool full = shelf->count == kShelfItems || shelf->count * bytes >= kShelfBytes;
    shelf->bytes = bytes;
    if (!full || unload(*shelf, size, shelf->count / 2)) {
      shelf->items[shelf->count++] = std::move(item);
    }
  }

 private:
  static constexpr std::size_t kShelfItems = 32;
  static constexpr std::size_t kShelfBytes = std::size_t{512} << 10;
  static constexpr std::size_t kDepotBytes = std::size_t{2} << 20;

  struct Shelf {
    std::size_t count = 0;
    /// Of one item.
    std::size_t bytes = 0;
    std::array<T, kShelfItems> items;
  };
  using Shelves = std::array<Shelf, kSizes>;

  struct alignas(64) Depot {
    std::atomic_flag taken;
    /// The length of `items`, for a look that takes nothing.
    std::atomic<std::size_t> count = 0;
    std::vector<T>* items = nullptr;
    std::size_t bytes = 0;
  };

  struct Owner {
    Owner() { own = new (std::nothrow) Shelves; }
    ~Owner() {
      const std::unique_ptr<Shelves> shelves(std::exchange(own, nullptr));
      // The next epoch has new threads.
      for (std::size_t size = 0; shelves != nullptr && size < kSizes; ++size) {
        if (Shelf& shelf = (*shelves)[size]; shelf.count > 0) {
          unload(shelf, size, 0);
        }
      }
    }
  };

  static Shelf* shelf_for(std::size_t size) {
    Shelves* shelves = own;
    if (shelves == nullptr && kKeepsSpares) {
      shelves = open();
    }
    return shelves == nullptr ? nullptr : &(*shelves)[size];
  }

  [[gnu::noinline]] static Shelves* open() {
    thread_local bool opened = false;
    if (!std::exchange(opened, true)) {
      thread_local const Owner owner;
    }
    return own;
  }

  [[gnu::noinline]] static bool refill(Shelf& shelf, std::size_t size) {
    Depot& depot = depots[size];
    if (depot.count.load(std::memory_order_relaxed) == 0 ||
        depot.taken.test_and_set(std::memory_order_acquire)) {
      return false;
    }
    shelf.bytes = depot.bytes;
    const std::size_t count =
        std::min({kShelfItems / 2, kShelfBytes / shelf.bytes + 1, depot.items->size()});
    for (; shelf.count < count; depot.items->pop_back()) {
      shelf.items[shelf.count++] = std::move(depot.items->back());
    }
    release(depot);
    return count > 0;
  }

  /// Down to `left` items, if the depot has room. Says whether any went.
  [[gnu::noinline]] static bool unload(Shelf& shelf, std::size_t size, std::size_t left) {
    Depot& depot = depots[size];
    const std::size_t bytes = shelf.bytes + sizeof(T);
    if ((depot.count.load(std::memory_order_relaxed) + 1) * bytes > kDepotBytes ||
        depot.taken.test_and_set(std::memory_order_acquire)) {
      return false;
    }
    const std::size_t most = kDepotBytes / bytes;
    const std::size_t had = shelf.count;
    depot.bytes = shelf.bytes;
    try {
      if (depot.items == nullptr) {
        depot.items = new std::vector<T>;
      }
      while (shelf.count > left && depot.items->size() < most) {
        depot.items->push_back(std::move(shelf.items[shelf.count - 1]));
        --shelf.count;
      }
    } catch (const std::bad_alloc&) {
      // Then there is no room.
    }
    release(depot);
    return shelf.count < had;
  }

  static void release(Depot& depot) {
    depot.count.store(depot.items == nullptr ? 0 : depot.items->size(), std::memory_order_relaxed);
    depot.taken.clear(std::memory_order_release);
  }

  static constinit inline thread_local Shelves* own = nullptr;
  static constinit inline std::array<Depot, kSizes> depots{};
};

}  // namespace hr
