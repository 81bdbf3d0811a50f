#include "datapipes/streams/expansion.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"

namespace hr {

bool expands_too_far(std::uint64_t packed, std::uint64_t unpacked) {
  return unpacked > most_expanded(packed);
}

std::uint64_t most_expanded(std::uint64_t packed) {
  constexpr std::uint64_t kFree = std::uint64_t{64} << 20;
  std::uint64_t grown = 0;
  return __builtin_mul_overflow(packed, limits().expansion, &grown) ? UINT64_MAX
                                                                    : saturated_sum(grown, kFree);
}

std::string expansion_message(const std::string& subject, std::uint64_t packed,
                              std::uint64_t unpacked) {
  return fmt::format(
      "{} grows from {} bytes to {} or more, past the limit of {} times its size, as a "
      "decompression bomb does. If you trust it, raise the limit with set_limits(expansion=...).",
      subject, with_commas(packed), with_commas(unpacked), with_commas(limits().expansion));
}

}  // namespace hr
