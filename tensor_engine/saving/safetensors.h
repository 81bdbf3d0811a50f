/// The safetensors format: the length of a JSON header, that header, and the tensors' elements.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "tensor_engine/api/named_tensors.h"

namespace hr::safetensors {

/// The key of the header that no tensor can have for a name.
inline constexpr std::string_view kMetadataKey = "__metadata__";

/// The reference implementation refuses a longer header too.
inline constexpr std::uint64_t kLongestHeader = 100'000'000;
inline constexpr std::size_t kMostDimensions = 64;

struct Contents {
  /// Dense, of any dtype but complex128, and in the order of the header. All text is UTF-8.
  NamedTensors tensors;
  std::map<std::string, std::string, std::less<>> metadata;
};

/// Takes the next bytes of a file, at most 16 MiB at a time.
using Sink = std::function<void(std::span<const std::uint8_t>)>;

/// Fills the span with the bytes from an offset on. It is asked only for those within the size.
using Source = std::function<void(std::uint64_t offset, std::span<std::uint8_t>)>;

/// Throws std::invalid_argument for contents past the limits, before anything is written.
void write(const Contents& contents, const Sink& sink);

/// The tensors together are never larger than `size`. Throws a DataError whose message lacks its
/// subject: "is cut short: …".
Contents read(const Source& source, std::uint64_t size);

/// `text`, which is UTF-8, as a JSON string.
std::string json_string(std::string_view text);

}  // namespace hr::safetensors
