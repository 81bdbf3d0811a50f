#include "base/digest.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <bit>

namespace hr {

Digest& Digest::add(std::string_view bytes) {
  bits_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), bits_);
  return *this;
}

Digest& Digest::add(std::uint64_t number) {
  static_assert(std::endian::native == std::endian::little);
  bits_ = XXH3_64bits_withSeed(&number, sizeof number, ~bits_);
  return *this;
}

std::string Digest::hex() const {
  return fmt::format("{:016x}", bits_);
}

}  // namespace hr
