/// Bytes that are read once, from start to end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace hr {

/// Used by one thread at a time.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Fills `target`, and gives less only at the end. Throws DataError if the data is damaged or
  /// cut short.
  virtual std::size_t read(std::span<std::uint8_t> target) = 0;
};

}  // namespace hr
