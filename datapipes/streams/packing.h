/// How bytes that lie compressed in an archive are turned into a member, by whoever reads it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/buffer.h"
#include "value/value.h"

namespace hr {

struct Packing {
  bool deflated = false;
  std::uint64_t unpacked_size = 0;
  std::uint32_t crc = 0;

  /// Throws a DataError that starts with `subject()` if the result is not what was stated.
  Buffer unpack(Buffer packed, const std::function<std::string()>& subject) const;

  Value to_wire() const;
  static Packing from_wire(const Value& wire);
};

}  // namespace hr
