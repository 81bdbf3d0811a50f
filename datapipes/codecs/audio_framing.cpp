#include "datapipes/codecs/audio_framing.h"

#include <fmt/core.h>

#include <array>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/codecs/byte_order.h"
#include "datapipes/codecs/mp3_frames.h"

namespace hr::audio {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

void put_big(std::string& bytes, std::size_t offset, std::uint64_t number) {
  for (std::size_t i = 0; i < 4; ++i) {
    bytes[offset + i] = static_cast<char>(number >> (24 - 8 * i));
  }
}

/// What writers state when they cannot go back to the header: FFmpeg, arecord, LAME and SoX, which
/// rounds its number down to whole frames.
bool means_unknown(std::uint64_t size) {
  return size == 0xFFFFFFFF || size == 0x80000000 || size == 0x7FFFFFFF ||
         (size <= 0x7FFFF000 && size > 0x7FFFF000 - 256);
}

Framing check_wav(const AudioFile& file) {
  const std::string_view bytes = file.bytes;
  const std::size_t chunk = find_riff_chunk(bytes, "data");
  if (chunk == kNowhere) {
    file.throw_truncated("before its samples");
  }
  const bool big_endian = bytes.starts_with("RIFX");
  const std::uint64_t present = bytes.size() - chunk - 8;
  std::uint64_t stated = number_at(bytes, chunk + 4, 4, big_endian);
  if (const std::size_t sizes = find_riff_chunk(bytes, "ds64"); sizes < chunk) {
    stated = little_at(bytes, sizes + 16, 4) | std::uint64_t{little_at(bytes, sizes + 20, 4)} << 32;
  } else if (means_unknown(stated)) {
    return {};
  } else if (stated == 0 && present > 0 && number_at(bytes, 4, 4, big_endian) <= chunk) {
    // Its writer never closed it.
    std::string mended(bytes);
    put_big(mended, 4, UINT32_MAX);
    put_big(mended, chunk + 4, UINT32_MAX);
    return {.bytes = std::move(mended)};
  }
  if (stated > present) {
    file.throw_truncated(fmt::format("and {} are missing", with_commas(stated - present)));
  }
  return {};
}

/// The checksum of an Ogg page, in which its own field counts as zeros.
std::uint32_t ogg_checksum(std::string_view page) {
  static constexpr std::array<std::uint32_t, 256> kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t remainder = byte << 24;
      for (int bit = 0; bit < 8; ++bit) {
        remainder = remainder << 1 ^ ((remainder >> 31) * 0x04C11DB7U);
      }
      table[byte] = remainder;
    }
    return table;
  }();
  std::uint32_t sum = 0;
  for (std::size_t at = 0; at < page.size(); ++at) {
    const std::uint32_t byte = at >= 22 && at < 26 ? 0 : static_cast<std::uint8_t>(page[at]);
    sum = sum << 8 ^ kTable[sum >> 24 ^ byte];
  }
  return sum;
}

Framing check_ogg(const AudioFile& file) {
  constexpr std::size_t kHeaderBytes = 27;
  constexpr std::uint32_t kLastPage = 4;
  const std::uint32_t stream = little_at(file.bytes, 14, 4);
  std::uint32_t expected = little_at(file.bytes, 18, 4);
  std::size_t at = 0;
  for (bool ended = false; !ended;) {
    check_cancelled();
    const std::string_view rest = file.bytes.substr(at);
    const std::size_t segments = little_at(rest, kHeaderBytes - 1, 1);
    std::size_t size = kHeaderBytes + segments;
    for (const char length : part_of(rest, kHeaderBytes, segments)) {
      size += static_cast<std::uint8_t>(length);
    }
    if (size > rest.size()) {
      file.throw_truncated("before its last page ends");
    }
    const bool ours = little_at(rest, 14, 4) == stream;
    if (!rest.starts_with("OggS") || ogg_checksum(rest.substr(0, size)) != little_at(rest, 22, 4) ||
        (ours && little_at(rest, 18, 4) != expected++)) {
      file.throw_undecodable(
          fmt::format("the page at byte {} is damaged or out of order", with_commas(at)));
    }
    ended = ours && (little_at(rest, 5, 1) & kLastPage) != 0;
    at += size;
  }
  if (file.bytes.substr(at).starts_with("OggS")) {
    file.throw_undecodable(fmt::format(
        "a second stream follows at byte {}, and only one is supported", with_commas(at)));
  }
  return {};
}

/// Where the next frames start, past tags and padding, or `kNowhere`.
std::size_t find_frames(const AudioFile& file, std::size_t at, bool first) {
  const std::string_view bytes = file.bytes;
  const std::size_t start = at;
  bool skipped_junk = false;
  while (at < bytes.size()) {
    const std::string_view rest = bytes.substr(at);
    if (const std::size_t tag = id3_bytes(rest); tag > 0) {
      at += tag;
    } else if (rest.starts_with("TAG") && !skipped_junk) {
      at += 128;
    } else if (skipped_junk ? starts_with_mp3_frames(rest) : mp3_frame_at(rest).has_value()) {
      if (skipped_junk && !first) {
        file.throw_undecodable(fmt::format("it is damaged at byte {}", with_commas(start)));
      }
      return at;
    } else {
      skipped_junk = true;
      at = bytes.find('\xFF', at + 1);
    }
  }
  if (at != kNowhere && at > bytes.size() && first) {
    file.throw_truncated("inside its tag");
  }
  if (bytes.size() - start < 4 && part_of(bytes, start).starts_with('\xFF')) {
    file.throw_truncated("inside a frame");
  }
  return kNowhere;
}

/// Keeps the frames alone, since mpg123 complains about all else on stderr.
Framing check_mp3(const AudioFile& file) {
  std::string frames;
  frames.reserve(file.bytes.size());
  std::int64_t count = 0;
  for (std::size_t at = find_frames(file, 0, true); at != kNowhere; ++count) {
    const Mp3Frame frame = *mp3_frame_at(file.bytes.substr(at));
    if (frame.bytes > file.bytes.size() - at) {
      file.throw_truncated("inside a frame");
    }
    frames += file.bytes.substr(at, frame.bytes);
    if (!frame.continues(*mp3_frame_at(frames))) {
      file.throw_undecodable(
          fmt::format("its rate or its channels change at byte {}", with_commas(at)));
    }
    at = find_frames(file, at + frame.bytes, false);
  }
  if (count == 0) {
    file.throw_undecodable("it has no MPEG Layer III frames of a standard bit rate");
  }
  const Mp3Frame first = *mp3_frame_at(frames);
  const std::string_view tag = part_of(part_of(frames, 0, first.bytes), first.tag_offset);
  if (tag.starts_with("Xing") || tag.starts_with("Info")) {
    --count;
    const std::uint32_t flags = big_at(tag, 4, 4);
    const std::int64_t stated = (flags & 1) != 0 ? big_at(tag, 8, 4) : 0;
    const bool has_size = (flags & 3) == 3 && tag.size() >= 16;
    // Some encoders count the tag's own frame.
    const bool counts_itself =
        stated == count + 1 && has_size && big_at(tag, 12, 4) <= frames.size();
    if (stated > count && !counts_itself) {
      file.throw_truncated(
          fmt::format("with {} of its {} MPEG frames", with_commas(count), with_commas(stated)));
    }
    if (stated >= count && stated > 0) {
      put_big(frames, first.tag_offset + 8, static_cast<std::uint64_t>(count));
      if (has_size) {
        put_big(frames, first.tag_offset + 12, frames.size());
      }
      return {.bytes = std::move(frames)};
    }
    // Files were joined, and the tag speaks for the first alone.
    frames.erase(0, first.bytes);
  }
  // libsndfile stops at a length that it guesses from the first frame and the size of the file.
  constexpr std::uint64_t kLargestFrame = 1441;
  return {.bytes = std::move(frames),
          .apparent_size = static_cast<std::uint64_t>(count + 1) * kLargestFrame,
          .frames = count * first.samples};
}

}  // namespace

void AudioFile::throw_truncated(std::string_view detail) const {
  throw DataError(fmt::format("{} is a truncated {} file: it stops after {} bytes, {}", quote(name),
                              name_of(format), with_commas(bytes.size()), detail));
}

void AudioFile::throw_undecodable(std::string_view cause) const {
  throw DataError(fmt::format("the {} file {} cannot be decoded: {}", name_of(format), quote(name),
                              printable(cause)));
}

Framing check_framing(const AudioFile& file) {
  switch (file.format) {
    case MediaFormat::wav:
      return check_wav(file);
    case MediaFormat::ogg:
      return check_ogg(file);
    case MediaFormat::mp3:
      return check_mp3(file);
    default:
      // FLAC states its length, and its decoder checks each frame.
      return {};
  }
}

}  // namespace hr::audio
