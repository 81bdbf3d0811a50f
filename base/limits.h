/// The sizes past which input is refused. docs/errors.md states them.
#pragma once

#include <cstdint>

namespace hr {

/// Containers inside containers, in any sample. It keeps recursion within a thread's stack.
inline constexpr int kDeepestNesting = 100;

/// Each is at least 1. An error that one of them causes names it, as "member_bytes".
struct Limits {
  /// A file, member or record that is read into memory whole.
  std::uint64_t member_bytes = std::uint64_t{2} << 30;
  /// How many times its own size compressed data may grow to, past its first 64 MiB.
  std::uint64_t expansion = 200;
  /// The pixels of one image. The default is the size at which Pillow refuses, too.
  std::uint64_t image_pixels = 178'956'970;
  /// A line of text, or a row of a table.
  std::uint64_t line_bytes = std::uint64_t{64} << 20;
  /// Containers inside containers, in JSON. At most 90.
  std::uint64_t nesting = 90;
  /// Archives inside archives.
  std::uint64_t archive_nesting = 8;
};

/// The limits of the whole process, and of the workers that it starts from then on.
const Limits& limits();

/// Throws std::invalid_argument for a limit that is out of range.
void set_limits(const Limits& limits);

}  // namespace hr
