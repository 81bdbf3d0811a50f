/// Where a member lies in its archive, in the form that indexes store.
/// docs/reference/stored-form.md specifies it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "datapipes/scans/bytes.h"
#include "datapipes/storage/file.h"

namespace hr {

/// An index holds at most this much of the members that cannot be read in place.
inline constexpr std::uint64_t kMostIndexedContent = std::uint64_t{16} << 20;

/// It only views `content`.
struct Location {
  enum class Kind : std::uint8_t { range, packed, content };

  Kind kind = Kind::range;
  Packing::Method method = Packing::Method::stored;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t unpacked_size = 0;
  std::uint64_t check = 0;
  std::uint64_t skip = 0;
  std::string_view content = {};

  static Location of(std::uint64_t offset, std::uint64_t size,
                     const std::optional<Packing>& packing);
  static Location of(const File& member);

  /// The member `name` of `archive`, which is a whole file.
  File in(const File& archive, std::string name) const;

  /// Offsets are stored as distances from `end`, which both move to the end of this range.
  /// `read` throws Malformed.
  void write(std::string& bytes, std::uint64_t& end) const;
  static Location read(ByteReader& reader, std::uint64_t& end);
};

}  // namespace hr
