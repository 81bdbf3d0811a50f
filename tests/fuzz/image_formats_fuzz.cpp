/// Decodes arbitrary bytes as an image in any mode, behind the signature of each format. Either
/// they are refused with a DataError, or the pixels have the size that the header stated.
#include <array>
#include <cstdlib>
#include <string>

#include "base/error.h"
#include "base/limits.h"
#include "datapipes/codecs/byte_order.h"
#include "datapipes/codecs/encode.h"
#include "datapipes/codecs/image_codec.h"
#include "datapipes/codecs/orientation.h"

namespace {

using namespace std::string_view_literals;

void check(std::string_view file, const hr::ImageOptions& options) {
  const hr::Buffer bytes = hr::Buffer::copy_of(file);
  hr::recognize(bytes.span());
  try {
    const hr::image::Size size = hr::image::read_size(bytes.span(), "input", options);
    const hr::Tensor pixels = hr::image::decode(bytes.span(), "input", options);
    if (pixels.size(1) != size.height || pixels.size(2) != size.width) {
      std::abort();
    }
  } catch (const hr::DataError&) {
    // Refusing is correct.
  }
}

std::string encoded(hr::MediaFormat format) {
  const hr::Tensor pixels = hr::Tensor::empty({4, 9, 11}, hr::DType::uint8);
  for (std::int64_t i = 0; i < pixels.numel(); ++i) {
    pixels.data<std::uint8_t>()[i] = static_cast<std::uint8_t>(i * i);
  }
  return std::string(hr::image::encode(pixels, {format}).view());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // Without a corpus, random bytes would seldom get past a header.
  static const std::array<std::string, 9> kStarts{
      "",
      "P",
      "BM",
      std::string("BM\0\0\0\0\0\0\0\0\x3E\0\0\0\x28\0\0\0\x0B\0\0\0\x09\0\0\0\1\0"sv),
      std::string("II*\0\x08\0\0\0"sv),
      // The first entries of a directory: the size, and one strip.
      std::string("II*\0\x08\0\0\0\x09\0"
                  "\0\1\3\0\1\0\0\0\x0B\0\0\0\1\1\3\0\1\0\0\0\x09\0\0\0"
                  "\x11\1\4\0\1\0\0\0\x08\0\0\0\x17\1\4\0\1\0\0\0\x70\0\0\0"sv),
      encoded(hr::MediaFormat::jpeg),
      encoded(hr::MediaFormat::png),
      encoded(hr::MediaFormat::webp),
  };
  if (size < 2) {
    return 0;
  }
  hr::set_limits({.member_bytes = 1 << 24, .image_pixels = 100'000});
  const hr::ImageOptions options{.mode = static_cast<hr::ImageMode>(data[0] / 4 % 6),
                                 .apply_exif_orientation = (data[0] & 1) != 0,
                                 .allow_truncated = (data[0] & 2) != 0};
  const std::string_view rest = hr::as_text({data + 2, size - 2});
  hr::image::exif_orientation(rest);
  std::string file = kStarts[data[1] % kStarts.size()];
  if (file.size() < 64) {
    check(file.append(rest), options);
    return 0;
  }
  for (std::size_t at = 2; at + 3 <= rest.size(); at += 3) {
    file[hr::big_at(rest, at, 2) % file.size()] = rest[at + 2];
  }
  check(hr::part_of(file, 0, hr::big_at(rest, 0, 2)), options);
  return 0;
}
