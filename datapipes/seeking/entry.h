/// One image's seek table as it is kept, in memory and on disk. See docs/reference/stored-form.md.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "datapipes/codecs/seek_table.h"

namespace hr::seeking {

/// The hash of all of a file. An entry is found by content, so it cannot be stale.
struct ContentKey {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  static ContentKey of(std::span<const std::uint8_t> bytes);
};

/// The low half of the key, a checksum, the count of known rows, and the points.
using Entry = std::vector<std::uint64_t>;

/// It depends on the table's layout alone, and so on the file.
std::size_t entry_words(const image::SeekTable& table);

void pack_entry(ContentKey key, const image::SeekTable& table, Entry& entry);

/// Fills a table that has been laid out. False, having changed nothing, unless `entry` is intact
/// and was made for this key and layout.
bool unpack_entry(ContentKey key, const Entry& entry, image::SeekTable& table);

/// The entry of all rows of an image, or nothing if it is of a kind or size that has none.
/// Throws DataError if the image is damaged.
std::optional<Entry> whole_entry(std::span<const std::uint8_t> bytes, std::string_view name);

}  // namespace hr::seeking
