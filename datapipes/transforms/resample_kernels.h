/// The two passes of an 8-bit resize, in the best SIMD that the processor has. All arithmetic is
/// in integers, so every instruction set gives the same bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "datapipes/codecs/pixels.h"
#include "datapipes/transforms/taps.h"

namespace hr::image {

/// The rows between the passes hold the three channels one after another, each padded to a
/// multiple of this many bytes.
inline constexpr std::size_t kPlaneAlignment = 16;

/// Resizes `rows` along their length. Channel c of row r goes to `target + (3 * r + c) * pitch`.
/// It is fastest for a multiple of eight rows.
void resample_across(const Rows& rows, const Taps& taps, std::uint8_t* target, std::size_t pitch);

/// Rows of `width` bytes. kRowSlack bytes past each may be read.
struct Plane {
  const std::uint8_t* data;
  std::size_t stride;
  std::size_t width;
};

/// Resizes `plane` along its columns, into contiguous rows: `count` of them, from output `first`
/// on.
void resample_down(const Plane& plane, const Taps& taps, std::size_t first, std::size_t count,
                   std::uint8_t* target);

}  // namespace hr::image
