#include "tensor_engine/core/memory.h"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <new>

#include "base/error.h"
#include "tensor_engine/core/blocks.h"
#include "tensor_engine/core/poison.h"

namespace hr {
namespace {

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kLarge = std::size_t{128} << 10;

[[noreturn]] void refuse(std::size_t size) {
  throw Error(fmt::format("there is not enough memory for a tensor of {} bytes", size));
}

/// The start of a small block, which holds the Storage and its reference counts before the
/// elements. They own it apart, since `defer_release` lets the elements outlive the Storage.
struct Header {
  alignas(16) std::array<std::byte, 112> counted;
  std::atomic<int> owners = 2;

  void drop() {
    if (owners.load(std::memory_order_acquire) == 1 || owners.fetch_sub(1) == 1) {
      std::free(this);
    }
  }
};

template <class T>
struct InHeader {
  using value_type = T;

  explicit InHeader(Header* block) : header(block) {}
  template <class U>
  InHeader(const InHeader<U>& other) : header(other.header) {}

  T* allocate(std::size_t /*one*/) {
    static_assert(sizeof(T) <= sizeof(Header::counted));
    return reinterpret_cast<T*>(header->counted.data());
  }
  void deallocate(T* /*counted*/, std::size_t /*one*/) { header->drop(); }
  friend bool operator==(const InHeader&, const InHeader&) = default;

  Header* header;
};

std::shared_ptr<Storage> small_memory(std::size_t size) {
  std::size_t room = size + kAlignment;
  void* block = std::malloc(sizeof(Header) + room);
  if (block == nullptr) {
    refuse(size);
  }
  auto* header = new (block) Header;
  void* data = header + 1;
  ASAN_POISON_MEMORY_REGION(data, room);
  std::align(kAlignment, size, data, room);
  ASAN_UNPOISON_MEMORY_REGION(data, size);
  return std::allocate_shared<Storage>(InHeader<Storage>(header), data, size,
                                       [header] { header->drop(); });
}

std::shared_ptr<Storage> large_memory(std::size_t size) {
  const Block block = take_block(size);
  if (block.data == nullptr) {
    refuse(size);
  }
  return std::make_shared<Storage>(block.data, size, [block] { give_back(block); });
}

}  // namespace

std::shared_ptr<Storage> engine_memory(std::size_t size) {
  return size < kLarge ? small_memory(size) : large_memory(size);
}

}  // namespace hr
