/// Decodes arbitrary bytes as audio, behind the start of each format. Either they are refused with
/// a DataError, or the samples have the rate and the channels that were asked for.
#include "datapipes/codecs/audio.h"

#include <array>
#include <cstdlib>
#include <string>

#include "base/buffer.h"
#include "base/error.h"
#include "base/limits.h"
#include "datapipes/codecs/byte_order.h"
#include "datapipes/codecs/recognize.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace std::string_view_literals;
  // Without a corpus, random bytes would seldom get past a header.
  static constexpr std::array kStarts{
      ""sv,
      "RIFF\0\0\0\0WAVE"sv,
      "RF64\0\0\0\0WAVEds64"sv,
      "RIFF\x24\0\0\0WAVEfmt \x10\0\0\0\1\0\2\0\x40\x1F\0\0\0\x7D\0\0\4\0\x10\0data"sv,
      "fLaC\x80\0\0\x22"sv,
      "OggS\0\2"sv,
      "ID3\3\0\0\0\0\0"sv,
      "\xFF\xF3\x28\xC0\0\0\0\0\0\0\0\0\0Xing"sv,
  };
  if (size < 1) {
    return 0;
  }
  hr::set_limits({.member_bytes = 1 << 24});
  const hr::AudioOptions options{.sample_rate = (data[0] & 1) * 16'000, .mono = (data[0] & 2) != 0};
  const hr::Buffer file = hr::Buffer::copy_of(
      std::string(kStarts[data[0] / 4 % kStarts.size()]).append(hr::as_text({data + 1, size - 1})));
  hr::recognize(file.span());
  try {
    const hr::audio::Sound sound = hr::audio::decode(file.span(), "input", options);
    if ((options.mono && sound.samples.size(0) != 1) ||
        (options.sample_rate != 0 && sound.sample_rate != options.sample_rate)) {
      std::abort();
    }
  } catch (const hr::DataError&) {
    // Refusing is correct.
  }
  return 0;
}
