/// Reads small things out of large blocks, without a call or a copy for each.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "datapipes/streams/stream.h"

namespace hr {

class Blocks {
 public:
  virtual ~Blocks() = default;

  /// The next bytes, valid until it is called again, and none at the end.
  virtual std::span<const std::uint8_t> next() = 0;

  /// Passes over up to `count` bytes if it can do so without reading them, and says how many.
  virtual std::uint64_t jump(std::uint64_t /*count*/) { return 0; }
};

/// Like `Stream::read`, but only 0 means the end, and a damaged stream gives all that it can first.
std::size_t read_some(Stream& stream, std::span<std::uint8_t> target);

std::unique_ptr<Blocks> blocks_of(std::unique_ptr<Stream> stream);

/// Each method gives less than it is asked for only at the end.
class BlockReader final : public Stream {
 public:
  /// `blocks` start at `position`.
  explicit BlockReader(std::unique_ptr<Blocks> blocks, std::uint64_t position = 0);

  std::uint64_t position() const { return position_; }

  /// Both are valid until the next call. `peek` does not move on.
  std::string_view take(std::size_t count);
  std::string_view peek(std::size_t count);

  std::size_t read(std::span<std::uint8_t> target) override;
  std::uint64_t skip(std::uint64_t count);

 private:
  bool has_bytes();
  void warm();
  std::string_view advance(std::uint64_t most);

  std::unique_ptr<Blocks> blocks_;
  std::uint64_t position_;
  std::uint64_t warmed_ = 0;
  std::string_view rest_;  // of the block, or of `peeked_`
  std::string joined_;
  std::string peeked_;
  bool ended_ = false;
};

}  // namespace hr
