#include "datapipes/streams/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

namespace hr {
namespace {

class MemoryStream final : public Stream {
 public:
  MemoryStream(Buffer bytes, std::unique_ptr<Stream> rest)
      : bytes_(std::move(bytes)), rest_(std::move(rest)) {}

  std::size_t read(std::span<std::uint8_t> target) override {
    const std::size_t count = std::min(target.size(), bytes_.size() - given_);
    std::copy_n(bytes_.data() + given_, count, target.data());
    given_ += count;
    return count < target.size() && rest_ ? count + rest_->read(target.subspan(count)) : count;
  }

 private:
  Buffer bytes_;
  std::unique_ptr<Stream> rest_;
  std::size_t given_ = 0;
};

using Memory = std::unique_ptr<void, void (*)(void*)>;

/// realloc moves a large block's pages rather than copying them, so the peak is the final size.
void resize(Memory& memory, std::size_t size) {
  void* old = memory.release();
  void* moved = std::realloc(old, std::max<std::size_t>(size, 1));
  memory.reset(moved == nullptr ? old : moved);
  if (moved == nullptr) {
    throw std::bad_alloc();
  }
}

}  // namespace

std::unique_ptr<Stream> memory_stream(Buffer bytes, std::unique_ptr<Stream> rest) {
  return std::make_unique<MemoryStream>(std::move(bytes), std::move(rest));
}

Buffer read_up_to(Stream& stream, std::size_t count) {
  const auto [bytes, data] = Buffer::allocate(count);
  return bytes.slice(0, stream.read({data, count}));
}

Buffer read_all(Stream& stream, const std::string& subject) {
  const std::uint64_t most = limits().member_bytes;
  Memory memory(nullptr, std::free);
  std::size_t size = 0;
  for (std::size_t room = 0; size == room;) {
    check_cancelled();
    room = std::min<std::uint64_t>(std::max<std::size_t>(2 * room, 1 << 16), most + 1);
    resize(memory, room);
    size += stream.read({static_cast<std::uint8_t*>(memory.get()) + size, room - size});
    if (size > most) {
      throw DataError(fmt::format(
          "{} holds more than the limit of {} bytes that can be read into memory. Raise it with "
          "set_limits(member_bytes=...).",
          subject, with_commas(most)));
    }
  }
  resize(memory, size);
  const auto* data = static_cast<const std::uint8_t*>(memory.get());
  return {std::shared_ptr<void>(std::move(memory)), {data, size}};
}

}  // namespace hr
