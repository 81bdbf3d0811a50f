/// Undoes Deflate, as zip and gzip use it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "base/buffer.h"

namespace hr {

class Inflater {
 public:
  /// gzip may be several streams in a row, whose checksums are verified.
  enum class Framing : std::uint8_t { raw, gzip };

  /// Gives the next compressed bytes, valid until it is called again, and none at the end.
  using Source = std::function<std::span<const std::uint8_t>()>;

  /// `subject` is how messages name the data.
  Inflater(Framing framing, Source source, std::string subject);
  Inflater(Framing framing, const Buffer& compressed, std::string subject);
  ~Inflater();

  /// Gives 0 only at the end. Throws DataError if the data is damaged or cut short.
  std::size_t read(std::span<std::uint8_t> target);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The content of a .gz file. Throws DataError past the limit on a member's size.
Buffer gunzip(const Buffer& compressed, const std::string& subject);

std::uint32_t crc32_of(std::span<const std::uint8_t> bytes);

}  // namespace hr
