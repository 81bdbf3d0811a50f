#include "datapipes/streams/blocks.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/buffer.h"
#include "base/cancellation.h"
#include "datapipes/streams/decompressor.h"

namespace hr {
namespace {

class StreamBlocks final : public Blocks {
 public:
  explicit StreamBlocks(std::unique_ptr<Stream> stream) : stream_(std::move(stream)) {}

  std::span<const std::uint8_t> next() override {
    return block_.first.span().first(read_some(*stream_, {block_.second, block_.first.size()}));
  }

 private:
  std::unique_ptr<Stream> stream_;
  std::pair<Buffer, std::uint8_t*> block_ = Buffer::allocate(std::size_t{128} << 10);
};

}  // namespace

std::size_t read_some(Stream& stream, std::span<std::uint8_t> target) {
  auto* decompressor = dynamic_cast<Decompressor*>(&stream);
  return decompressor != nullptr ? decompressor->read_some(target) : stream.read(target);
}

std::unique_ptr<Blocks> blocks_of(std::unique_ptr<Stream> stream) {
  return std::make_unique<StreamBlocks>(std::move(stream));
}

BlockReader::BlockReader(std::unique_ptr<Blocks> blocks, std::uint64_t position)
    : blocks_(std::move(blocks)), position_(position) {}

bool BlockReader::has_bytes() {
  if (rest_.empty() && !ended_) {
    check_cancelled();
    const std::span<const std::uint8_t> block = blocks_->next();
    rest_ = {reinterpret_cast<const char*>(block.data()), block.size()};
    ended_ = rest_.empty();
  }
  return !rest_.empty();
}

std::string_view BlockReader::advance(std::uint64_t most) {
  const std::string_view bytes = rest_.substr(0, most);
  rest_.remove_prefix(bytes.size());
  position_ += bytes.size();
  return bytes;
}

void BlockReader::warm() {
  // Another core may have filled the block, and the processor does not foresee such fitful reads.
  constexpr std::size_t kAhead = 4096;
  constexpr std::size_t kLine = 64;
  const std::uint64_t end = position_ + std::min(rest_.size(), kAhead);
  for (warmed_ = std::max(warmed_, position_); warmed_ < end; warmed_ += kLine) {
    __builtin_prefetch(rest_.data() + (warmed_ - position_));
  }
}

std::string_view BlockReader::take(std::size_t count) {
  warm();
  if (count == 0 || !has_bytes() || rest_.size() >= count) {
    return advance(count);
  }
  joined_.clear();
  while (joined_.size() < count && has_bytes()) {
    joined_ += advance(count - joined_.size());
  }
  return joined_;
}

std::string_view BlockReader::peek(std::size_t count) {
  if (has_bytes() && rest_.size() < count) {
    std::string bytes(take(count));
    position_ -= bytes.size();
    bytes += rest_;
    peeked_ = std::move(bytes);
    rest_ = peeked_;
  }
  return rest_.substr(0, count);
}

std::size_t BlockReader::read(std::span<std::uint8_t> target) {
  std::size_t filled = 0;
  while (filled < target.size() && has_bytes()) {
    const std::string_view bytes = advance(target.size() - filled);
    std::memcpy(target.data() + filled, bytes.data(), bytes.size());
    filled += bytes.size();
  }
  return filled;
}

std::uint64_t BlockReader::skip(std::uint64_t count) {
  std::uint64_t left = count - advance(count).size();
  if (left > 0) {
    const std::uint64_t jumped = blocks_->jump(left);
    position_ += jumped;
    left -= jumped;
  }
  while (left > 0 && has_bytes()) {
    left -= advance(left).size();
  }
  return count - left;
}

}  // namespace hr
