#include "datapipes/codecs/orientation.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "base/cancellation.h"
#include "datapipes/codecs/byte_order.h"

namespace hr::image {
namespace {

using namespace std::string_view_literals;

/// The stored rows and columns are taken in reverse, and then change places.
struct Turn {
  bool reverse_rows;
  bool reverse_columns;
  bool transpose;
};

Turn turn_of(int orientation) {
  const auto among = [&](std::string_view digits) {
    return digits.find(static_cast<char>('0' + orientation)) != std::string_view::npos;
  };
  return {among("3467"), among("2378"), among("5678")};
}

}  // namespace

int exif_orientation(std::string_view exif) {
  constexpr std::uint32_t kOrientationTag = 0x112;
  constexpr std::uint32_t kLongType = 4;
  constexpr std::uint64_t kEntryBytes = 12;
  while (exif.starts_with("Exif\0\0"sv)) {
    exif.remove_prefix(6);
  }
  const bool big_endian = exif.starts_with("MM");
  if (!big_endian && !exif.starts_with("II")) {
    return 1;
  }
  const auto number = [&](std::uint64_t offset, std::size_t width) {
    return number_at(exif, offset, width, big_endian);
  };
  const std::uint64_t directory = number(4, 4);
  const std::uint64_t end = directory + 2 + kEntryBytes * number(directory, 2);
  for (std::uint64_t entry = directory + 2; entry < end; entry += kEntryBytes) {
    if (number(entry, 2) == kOrientationTag) {
      const std::uint32_t value = number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
      return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
    }
  }
  return 1;
}

Size upright_size(Size stored, int orientation) {
  return turn_of(orientation).transpose ? Size{stored.width, stored.height} : stored;
}

Rect stored_region(const Rect& region, Size stored, int orientation) {
  const Turn turn = turn_of(orientation);
  Rect found = turn.transpose ? Rect{region.left, region.top, region.width, region.height} : region;
  found.top = turn.reverse_rows ? stored.height - found.top - found.height : found.top;
  found.left = turn.reverse_columns ? stored.width - found.left - found.width : found.left;
  return found;
}

Tensor upright(const Tensor& pixels, int orientation) {
  if (orientation == 1) {
    return pixels;
  }
  const Turn turn = turn_of(orientation);
  const Size stored{pixels.size(0), pixels.size(1)};
  const Size size = upright_size(stored, orientation);
  Tensor result = Tensor::empty({size.height, size.width, pixels.size(2)}, pixels.dtype());

  const std::int64_t bytes = pixels.size(2) * static_cast<std::int64_t>(item_size(pixels.dtype()));
  const Rect corner = stored_region({0, 0, 1, 1}, stored, orientation);
  const std::byte* origin = pixels.raw_data() + (corner.top * stored.width + corner.left) * bytes;
  std::int64_t down = (turn.reverse_rows ? -bytes : bytes) * stored.width;
  std::int64_t across = turn.reverse_columns ? -bytes : bytes;
  if (turn.transpose) {
    std::swap(down, across);
  }
  // In bands, so that a transposition uses each line of the cache that it loads.
  const auto copy = [&](auto pixel_bytes) {
    constexpr std::int64_t kBand = 16;
    std::byte* target = result.raw_data();
    for (std::int64_t top = 0; top < size.height; top += kBand) {
      check_cancelled();
      const std::int64_t bottom = std::min(top + kBand, size.height);
      for (std::int64_t x = 0; x < size.width; ++x) {
        for (std::int64_t y = top; y < bottom; ++y) {
          std::memcpy(target + (y * size.width + x) * bytes, origin + y * down + x * across,
                      pixel_bytes);
        }
      }
    }
  };
  if (bytes == kPixelBytes) {
    copy(std::integral_constant<std::size_t, kPixelBytes>());
  } else {
    copy(static_cast<std::size_t>(bytes));
  }
  return result;
}

}  // namespace hr::image
