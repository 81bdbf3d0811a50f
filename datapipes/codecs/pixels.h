/// The sizes, rectangles and rows of pixels that decoders and transforms exchange.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hr::image {

struct Size {
  std::int64_t height = 0;
  std::int64_t width = 0;

  friend bool operator==(const Size&, const Size&) = default;
};

struct Rect {
  std::int64_t top = 0;
  std::int64_t left = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
};

/// Red, green, blue and alpha, which transforms ignore, so that a vector holds whole pixels.
inline constexpr std::size_t kPixelBytes = 4;

/// How far past its last pixel a row may be read.
inline constexpr std::size_t kRowSlack = 64;

/// Consecutive rows of pixels, valid during the call that they are passed to.
struct Rows {
  const std::uint8_t* data;
  std::size_t stride;
  std::size_t count;
};

/// Takes the rows of a region from top to bottom, a few at a time, while they are in the cache.
class RowSink {
 public:
  virtual ~RowSink() = default;
  virtual void take(const Rows& rows) = 0;
};

}  // namespace hr::image
