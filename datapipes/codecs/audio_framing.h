/// Checks that an audio file is whole. libsndfile takes most files that are cut short for shorter
/// ones, and stops early in some that are not.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "datapipes/codecs/recognize.h"

namespace hr::audio {

struct AudioFile {
  std::string_view bytes;
  std::string_view name;
  MediaFormat format{};

  /// These throw a DataError that names the file.
  [[noreturn]] void throw_truncated(std::string_view detail) const;
  [[noreturn]] void throw_undecodable(std::string_view cause) const;
};

/// What libsndfile should be shown.
struct Framing {
  /// Other bytes than the file's.
  std::optional<std::string> bytes;
  /// A size greater than theirs, or 0.
  std::uint64_t apparent_size = 0;
  /// How many frames there are, where libsndfile only guesses.
  std::optional<std::int64_t> frames;
};

/// Throws DataError if the file is cut short or its framing is damaged.
Framing check_framing(const AudioFile& file);

}  // namespace hr::audio
