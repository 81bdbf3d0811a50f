/// How bytes that lie compressed in an archive are turned into a member, by whoever reads it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/buffer.h"
#include "value/value.h"

namespace hr {

struct Packing {
  /// Indexes store these numbers. Up to `xz`, the packed bytes are a zip's member from its local
  /// header on. For `frames` they are whole zstd frames, somewhere in which the member lies.
  enum class Method : std::uint8_t { stored, deflate, bzip2, lzma, zstd, xz, frames, fault };

  Method method = Method::stored;
  std::uint64_t unpacked_size = 0;
  /// In a zip, the CRC-32 of the content, and above it that of the name in the header. For
  /// `frames`, a hash of the packed bytes.
  std::uint64_t check = 0;
  /// For `frames`, how much of their content comes before the member.
  std::uint64_t skip = 0;
  /// For `fault`, why the member cannot be read. It then costs only the sample that it is part of.
  std::string fault = {};

  /// Throws a DataError that starts with `subject()` if the result is not what was stated.
  Buffer unpack(const Buffer& packed, const std::function<std::string()>& subject) const;

  /// The member, if it lies in frames that this thread has just unpacked.
  std::optional<Buffer> recall() const;

  Value to_wire() const;
  static Packing from_wire(const Value& wire);
};

}  // namespace hr
