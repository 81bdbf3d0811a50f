/// Mapped memory, private or shared through a memfd.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "base/unique_fd.h"

namespace hr {

/// A file in memory with no name anywhere: it does not count against /dev/shm, and goes away with
/// its last descriptor and mapping, however the processes end.
UniqueFd memory_file(const char* label, std::size_t size);

class Mapping {
 public:
  /// Maps `size` bytes of `fd`, which may then be closed; or private memory if `fd` is negative.
  Mapping(int fd, std::size_t size);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }

  /// Backs the first `size` bytes, still unused, at once, which is far cheaper than a fault for
  /// each page.
  void populate(std::size_t size) const;

  /// Holds what keeps it pinned until it is unmapped. See `SlabPins`.
  void keep_pin(std::shared_ptr<void> pin) { pin_ = std::move(pin); }
  bool is_pinned() const { return pin_ != nullptr; }

  /// How many exist in this process. The kernel allows some 65,000.
  static int count();

 private:
  std::byte* data_;
  std::size_t size_;
  bool shared_;
  std::shared_ptr<void> pin_;
};

}  // namespace hr
