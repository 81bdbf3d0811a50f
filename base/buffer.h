/// Immutable bytes that are cheap to copy and safe to share between threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace hr {

class Buffer {
 public:
  Buffer() = default;

  /// Views `bytes`, which `owner` keeps alive.
  Buffer(std::shared_ptr<const void> owner, std::span<const std::uint8_t> bytes)
      : owner_(std::move(owner)), bytes_(bytes) {}

  static Buffer copy_of(std::string_view bytes);

  /// `size` uninitialised bytes, and the pointer through which to fill them before sharing.
  static std::pair<Buffer, std::uint8_t*> allocate(std::size_t size);

  const std::uint8_t* data() const { return bytes_.data(); }
  std::size_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }
  std::span<const std::uint8_t> span() const { return bytes_; }
  std::string_view view() const { return {reinterpret_cast<const char*>(data()), size()}; }

  /// Shares a part of the bytes. Throws std::out_of_range if it passes the end.
  Buffer slice(std::size_t offset, std::size_t length) const;

  friend bool operator==(const Buffer& a, const Buffer& b) { return a.view() == b.view(); }

 private:
  std::shared_ptr<const void> owner_;
  std::span<const std::uint8_t> bytes_;
};

}  // namespace hr
