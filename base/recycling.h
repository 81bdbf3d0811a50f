/// Memory, strings and short vectors that earlier samples have left. Any thread may recycle any of
/// them, wherever it came from. See Note [Spares].
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "base/spares.h"

namespace hr {

/// Like `operator new` and its sized `delete`. Above 512 bytes, it takes up to twice as much.
void* spare_block(std::size_t size);
void recycle_block(void* block, std::size_t size) noexcept;

/// An allocator of such blocks.
template <class T>
struct Recycler {
  using value_type = T;

  Recycler() = default;
  template <class Other>
  Recycler(const Recycler<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    static_assert(alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
    return static_cast<T*>(spare_block(bytes_of(count)));
  }
  void deallocate(T* items, std::size_t count) noexcept {
    recycle_block(static_cast<void*>(items), bytes_of(count));
  }

  friend bool operator==(const Recycler& /*a*/, const Recycler& /*b*/) { return true; }

 private:
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a deque allocates pointers too
  static std::size_t bytes_of(std::size_t count) { return count * sizeof(T); }
};

/// `std::make_shared`, for what is made once a sample.
template <class T, class... Arguments>
std::shared_ptr<T> make_recycled(Arguments&&... arguments) {
  return std::allocate_shared<T>(Recycler<T>(), std::forward<Arguments>(arguments)...);
}

/// `Buffer::allocate`, for bytes that are soon done with.
std::pair<Buffer, std::uint8_t*> spare_buffer(std::size_t size);

/// A copy of `text`, or of the parts joined.
std::string spare_string(std::string_view text);
std::string spare_string(std::initializer_list<std::string_view> parts);

/// Takes its memory, to be used again or freed. Its text is unspecified afterwards.
void recycle(std::string& text) noexcept;

/// Vectors with room for more than this are not kept.
inline constexpr std::size_t kLongestSpare = 8;

/// Empty, with room for `count`.
template <class T>
std::vector<T> spare_vector(std::size_t count) {
  std::vector<T> items = count > 0 && count <= kLongestSpare
                             ? Spares<std::vector<T>, kLongestSpare>::take(count - 1)
                             : std::vector<T>();
  items.reserve(count);
  return items;
}

/// Empties it, and takes its memory.
template <class T>
void recycle(std::vector<T>& items) noexcept {
  std::vector<T> taken = std::move(items);
  if (const std::size_t count = taken.capacity(); count > 0 && count <= kLongestSpare) {
    taken.clear();
    Spares<std::vector<T>, kLongestSpare>::offer(count - 1, count * sizeof(T), taken);
  }
}

/// A vector of `items`, which are moved where they can be.
template <class T, class... Items>
std::vector<T> spare_vector_of(Items&&... items) {
  std::vector<T> all = spare_vector<T>(sizeof...(items));
  (all.emplace_back(std::forward<Items>(items)), ...);
  return all;
}

}  // namespace hr
