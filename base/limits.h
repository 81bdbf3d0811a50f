/// The sizes past which input is refused. docs/errors.md states them.
#pragma once

#include <cstdint>

namespace hr::limits {

/// A file or archive member that is read into memory whole.
inline constexpr std::uint64_t kMemberBytes = std::uint64_t{2} << 30;

/// The pixels of one image: the size at which Pillow refuses, too.
inline constexpr std::uint64_t kImagePixels = 178'956'970;

/// Containers inside containers, in a sample or a JSON member.
inline constexpr int kNesting = 100;

}  // namespace hr::limits
