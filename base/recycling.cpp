#include "base/recycling.h"

#include <algorithm>
#include <bit>

namespace hr {
namespace {

struct Free {
  void operator()(void* block) const { ::operator delete(block); }
};
using Block = std::unique_ptr<void, Free>;

// Blocks go up in steps to 512 bytes, and then double up to 8 MiB.
constexpr std::size_t kStep = 64;
constexpr std::size_t kSteps = 8;
constexpr std::size_t kDoublings = 14;
constexpr std::size_t kLargestBlock = kStep * kSteps << kDoublings;
using Blocks = Spares<Block, kSteps + kDoublings>;

struct BlockSize {
  explicit BlockSize(std::size_t wanted) {
    const std::size_t steps = (wanted - 1) / kStep;
    const auto doublings = static_cast<std::size_t>(std::bit_width(steps / kSteps));
    number = doublings == 0 ? steps : kSteps - 1 + doublings;
    bytes = doublings == 0 ? (steps + 1) * kStep : kStep * kSteps << doublings;
  }

  std::size_t number;
  std::size_t bytes;
};

bool is_kept(std::size_t size) {
  return kKeepsSpares && size > 0 && size <= kLargestBlock;
}

// Strings double from 32 bytes to 1 KiB, counting their final zero. Shorter ones own no memory.
constexpr std::size_t kShortestString = 32;
constexpr std::size_t kStringSizes = 6;
constexpr std::size_t kShortString = 15;
using Strings = Spares<std::string, kStringSizes>;

std::string with_room_for(std::size_t length) {
  const auto size = static_cast<std::size_t>(std::bit_width(length / kShortestString));
  const bool kept = length > kShortString && size < kStringSizes;
  std::string text = kept ? Strings::take(size) : std::string();
  if (text.capacity() < length) {
    text.reserve(kept ? (kShortestString << size) - 1 : length);
  }
  return text;
}

}  // namespace

void* spare_block(std::size_t size) {
  if (!is_kept(size)) {
    return ::operator new(size);
  }
  const BlockSize fit(size);
  Block block = Blocks::take(fit.number);
  return block != nullptr ? block.release() : ::operator new(fit.bytes);
}

void recycle_block(void* block, std::size_t size) noexcept {
  Block owned(block);
  if (is_kept(size)) {
    const BlockSize fit(size);
    Blocks::offer(fit.number, fit.bytes, owned);
  }
}

std::pair<Buffer, std::uint8_t*> spare_buffer(std::size_t size) {
  auto memory = std::allocate_shared_for_overwrite<std::uint8_t[]>(Recycler<std::uint8_t>(), size);
  std::uint8_t* data = memory.get();
  return {Buffer(std::move(memory), {data, size}), data};
}

std::string spare_string(std::string_view text) {
  if (text.size() <= kShortString) {
    return std::string(text);
  }
  std::string copy = with_room_for(text.size());
  copy += text;
  return copy;
}

std::string spare_string(std::initializer_list<std::string_view> parts) {
  std::size_t length = 0;
  for (const std::string_view part : parts) {
    length += part.size();
  }
  std::string text = with_room_for(length);
  for (const std::string_view part : parts) {
    text += part;
  }
  return text;
}

void recycle(std::string& text) noexcept {
  const auto sizes =
      static_cast<std::size_t>(std::bit_width((text.capacity() + 1) / kShortestString));
  if (sizes == 0) {
    return;
  }
  // Freed here if it is not kept, so that ASan sees a view that outlives this call.
  std::string taken = std::move(text);
  if (sizes <= kStringSizes) {
    taken.clear();
    Strings::offer(sizes - 1, kShortestString << (sizes - 1), taken);
  }
}

}  // namespace hr
