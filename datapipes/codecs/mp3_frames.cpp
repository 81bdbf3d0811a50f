#include "datapipes/codecs/mp3_frames.h"

#include <array>

#include "datapipes/codecs/byte_order.h"

namespace hr::audio {

std::optional<Mp3Frame> mp3_frame_at(std::string_view bytes) {
  constexpr std::array<std::array<std::uint32_t, 16>, 2> kKilobits{{
      {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0},
      {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0},
  }};
  constexpr std::array<std::uint32_t, 4> kRates{44100, 48000, 32000, 0};
  // The versions are 2.5, none, 2 and 1.
  constexpr std::array<std::uint32_t, 4> kRateDivisors{4, 0, 2, 1};
  const std::uint32_t header = big_at(bytes, 0, 4);
  const std::uint32_t divisor = kRateDivisors[header >> 19 & 3];
  const bool version1 = divisor == 1;
  const std::uint32_t kilobits = kKilobits[version1 ? 1 : 0][header >> 12 & 15];
  const std::uint32_t base_rate = kRates[header >> 10 & 3];
  if ((header & 0xFFE60000) != 0xFFE20000 || divisor == 0 || kilobits == 0 || base_rate == 0) {
    return std::nullopt;
  }
  const std::uint32_t rate = base_rate / divisor;
  const std::uint32_t samples = version1 ? 1152 : 576;
  const bool mono = (header >> 6 & 3) == 3;
  const std::size_t side_bytes = version1 ? (mono ? 17 : 32) : (mono ? 9 : 17);
  return Mp3Frame{.bytes = samples * 125 * kilobits / rate + (header >> 9 & 1),
                  .samples = samples,
                  .sample_rate = rate,
                  .mono = mono,
                  .tag_offset = 4 + side_bytes};
}

bool starts_with_mp3_frames(std::string_view bytes) {
  const std::optional<Mp3Frame> first = mp3_frame_at(bytes);
  for (int count = 0; count < 3; ++count) {
    const std::optional<Mp3Frame> frame = mp3_frame_at(bytes);
    if (!frame || !frame->continues(*first)) {
      return false;
    }
    bytes = part_of(bytes, frame->bytes);
  }
  return true;
}

std::size_t id3_bytes(std::string_view bytes) {
  constexpr std::size_t kHeaderBytes = 10;
  const std::uint32_t version = big_at(bytes, 3, 1);
  const std::uint32_t digits = big_at(bytes, 6, 4);
  if (!bytes.starts_with("ID3") || version < 2 || version > 4 || (digits & 0x80808080) != 0) {
    return 0;
  }
  std::size_t size = 0;
  for (int shift = 24; shift >= 0; shift -= 8) {
    size = size << 7 | (digits >> shift & 0x7F);
  }
  const bool has_footer = (big_at(bytes, 5, 1) & 0x10) != 0;
  return size + (has_footer ? 2 : 1) * kHeaderBytes;
}

}  // namespace hr::audio
