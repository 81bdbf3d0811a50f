/// The limit that tells a decompression bomb from data.
#pragma once

#include <cstdint>
#include <string>

namespace hr {

/// Whether `packed` bytes may not grow to `unpacked`, by the limit `expansion`.
bool expands_too_far(std::uint64_t packed, std::uint64_t unpacked);

/// The most that they may grow to.
std::uint64_t most_expanded(std::uint64_t packed);

/// The message for that, which names the limit.
std::string expansion_message(const std::string& subject, std::uint64_t packed,
                              std::uint64_t unpacked);

/// Adds sizes that an archive states, which may be anything, without wrapping around.
inline std::uint64_t saturated_sum(std::uint64_t a, std::uint64_t b) {
  return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

}  // namespace hr
