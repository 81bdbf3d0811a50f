/// A 64-bit hash (XXH3) of a sequence of things, the same on every machine and in every release.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hr {

/// Tells accidents apart; it is no defence against forgery.
class Digest {
 public:
  /// Where one part ends and the next begins counts too.
  Digest& add(std::string_view bytes);
  Digest& add(std::uint64_t number);

  std::uint64_t bits() const { return bits_; }

  /// Sixteen digits.
  std::string hex() const;

 private:
  std::uint64_t bits_ = 0;
};

}  // namespace hr
