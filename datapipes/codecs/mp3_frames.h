/// The framing of MP3 files.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace hr::audio {

struct Mp3Frame {
  std::size_t bytes;
  std::int64_t samples;
  std::uint32_t sample_rate;
  bool mono;
  /// Where an encoder's Xing or Info tag would start in it.
  std::size_t tag_offset;

  bool continues(const Mp3Frame& other) const {
    return sample_rate == other.sample_rate && mono == other.mono;
  }
};

/// The Layer III frame whose header starts `bytes`. Those of a free bit rate are not known.
std::optional<Mp3Frame> mp3_frame_at(std::string_view bytes);

/// Whether three frames follow each other, which does not happen by chance.
bool starts_with_mp3_frames(std::string_view bytes);

/// The size of the ID3v2 tag that starts `bytes`, or 0.
std::size_t id3_bytes(std::string_view bytes);

}  // namespace hr::audio
