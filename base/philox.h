/// Counter-based randomness. A draw depends on its key alone, never on who makes it or when.
/// The distributions are written out here because the standard library's differ between vendors.
#pragma once

#include <array>
#include <cstdint>

namespace hr {

/// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter, std::uint64_t key);

/// Names one stream of random numbers. `Key(seed).fold(epoch).fold(position)` names another,
/// independent of the first.
class Key {
 public:
  explicit Key(std::uint64_t bits = 0) : bits_(bits) {}

  Key fold(std::uint64_t number) const;
  std::uint64_t bits() const { return bits_; }

 private:
  std::uint64_t bits_;
};

/// Reads the stream that a key names.
class Rng {
 public:
  explicit Rng(Key key) : key_(key) {}

  std::uint64_t bits();

  /// Uniform on [0, 1).
  double uniform();
  double uniform(double low, double high) { return low + (high - low) * uniform(); }

  /// Uniform on [0, bound), without bias. `bound` must be positive.
  std::uint64_t below(std::uint64_t bound);

 private:
  Key key_;
  std::uint64_t drawn_ = 0;
  std::array<std::uint32_t, 4> block_{};
};

}  // namespace hr
