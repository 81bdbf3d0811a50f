#include "base/buffer.h"

#include <algorithm>
#include <stdexcept>

#include "base/recycling.h"

namespace hr {

Buffer Buffer::copy_of(std::string_view bytes) {
  auto [buffer, target] = allocate(bytes.size());
  std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(target));
  return buffer;
}

std::pair<Buffer, std::uint8_t*> Buffer::allocate(std::size_t size) {
  // A label, say. Larger ones would be rounded up too far for bytes that may be kept.
  constexpr std::size_t kSmall = 448;
  if (size <= kSmall) {
    return spare_buffer(size);
  }
  auto memory = std::make_shared_for_overwrite<std::uint8_t[]>(size);
  std::uint8_t* data = memory.get();
  return {Buffer(std::move(memory), {data, size}), data};
}

Buffer Buffer::slice(std::size_t offset, std::size_t length) const {
  if (offset > size() || length > size() - offset) {
    throw std::out_of_range("a slice passes the end of its buffer");
  }
  return {owner_, bytes_.subspan(offset, length)};
}

}  // namespace hr
