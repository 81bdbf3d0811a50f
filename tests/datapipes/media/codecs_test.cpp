#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "datapipes/codecs/encode.h"
#include "datapipes/codecs/image_header.h"
#include "datapipes/decoding/io.h"
#include "datapipes/transforms/tensor_ops.h"
#include "tests/datapipes/jpeg_samples.h"

namespace hr::test {
namespace {

using namespace std::string_view_literals;

Tensor ramps(std::int64_t channels, std::int64_t height, std::int64_t width) {
  Tensor pixels = Tensor::empty({channels, height, width}, DType::uint8);
  for (std::int64_t i = 0; i < pixels.numel(); ++i) {
    const std::int64_t channel = i / (height * width);
    pixels.data<std::uint8_t>()[i] =
        static_cast<std::uint8_t>(20 * channel + i / width % height + 2 * (i % width));
  }
  return pixels;
}

std::vector<int> numbers_in(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  return {dense.data<std::uint8_t>(), dense.data<std::uint8_t>() + dense.numel()};
}

double mean_difference(const Tensor& a, const Tensor& b) {
  REQUIRE(a.shape() == b.shape());
  const std::vector<int> first = numbers_in(a);
  const std::vector<int> second = numbers_in(b);
  double sum = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    sum += std::abs(first[i] - second[i]);
  }
  return sum / static_cast<double>(first.size());
}

TEST_CASE("lossless encodings give back every pixel, from any strides") {
  for (const MediaFormat format : {MediaFormat::png, MediaFormat::webp}) {
    for (int channels = 1; channels <= 4; ++channels) {
      const Tensor pixels = ramps(channels, 31, 17).permute({0, 2, 1});
      const Buffer file = image::encode(pixels, {format, 100});
      CHECK(recognize(file.span()) == format);
      CHECK(file == image::encode(pixels.contiguous(), {format, 100}));
      const auto mode = static_cast<ImageMode>(channels);
      CHECK(numbers_in(io::decode_image(file.span(), {.mode = mode})) == numbers_in(pixels));
      const image::Header header = image::read_header(file.span(), "a");
      CHECK(header.size == image::Size{17, 31});
      CHECK(header.transparent == (channels % 2 == 0));
    }
  }
}

TEST_CASE("lossy encodings are close, and smaller at a lower quality") {
  const Tensor pixels = ramps(3, 64, 48);
  for (const MediaFormat format : {MediaFormat::jpeg, MediaFormat::webp}) {
    const Buffer file = image::encode(pixels, {format, 95});
    CHECK(recognize(file.span()) == format);
    CHECK(mean_difference(io::decode_image(file.span()), pixels) < 2);
    CHECK(image::encode(pixels, {format, 20}).size() < file.size());
  }
  CHECK(image::encode(ramps(4, 64, 48)) == image::encode(pixels));
  CHECK(image::read_header(image::encode(ramps(1, 8, 8)).span(), "a").color == image::Color::gray);
}

TEST_CASE("a JPEG that outgrows its first buffer is whole to libjpeg") {
  Rng rng(Key(1));
  const Tensor pixels = ramps(3, 300, 300);
  std::generate_n(pixels.data<std::uint8_t>(), pixels.numel(),
                  [&] { return static_cast<std::uint8_t>(rng.bits()); });
  const Buffer file = image::encode(pixels, {.quality = 100});
  CHECK(file.size() > 100'000);
  CHECK(decode_with_libjpeg(Bytes(file.data(), file.data() + file.size())).has_value());
}

TEST_CASE("what cannot be encoded is refused") {
  CHECK_THROWS_AS(image::encode(ramps(5, 2, 2)), std::invalid_argument);
  CHECK_THROWS_AS(image::encode(ramps(3, 2, 2), {.quality = 0}), std::invalid_argument);
  CHECK_THROWS_AS(image::encode(ramps(3, 2, 2), {MediaFormat::bmp}), std::invalid_argument);
  CHECK_THROWS_WITH_AS(image::encode(ramps(3, 1, 16'384), {MediaFormat::webp}),
                       doctest::Contains("an edge may have 16383"), DataError);
}

TEST_CASE("a header gives the stored size and the orientation") {
  const std::string_view exif =
      "\xFF\xE1\0\x1E"
      "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0"sv;
  const Buffer file =
      Buffer::copy_of(std::string(image::encode(ramps(3, 8, 24)).view()).insert(2, exif));
  const image::Header header = image::read_header(file.span(), "a.jpg");
  CHECK(usual_extension(header.format) == "jpg");
  CHECK(header.size == image::Size{8, 24});
  CHECK(header.orientation == 6);
  CHECK(io::decode_image(file.span(), {.apply_exif_orientation = true}).shape() == Dims{3, 24, 8});
}

TEST_CASE("a resize weighs colours by their alpha as Pillow does") {
  const Tensor pixels = ramps(4, 5, 7);
  for (std::int64_t i = 0; i < pixels.numel(); ++i) {
    pixels.data<std::uint8_t>()[i] = static_cast<std::uint8_t>(i * i * 7);
  }
  // From Image.resize((3, 2), Image.BILINEAR), in the modes RGBA and RGB.
  CHECK(numbers_in(image::resized_like_pillow(pixels, {2, 3})) ==
        std::vector<int>{47,  130, 177, 142, 143, 183, 129, 164, 158, 77, 130, 122,
                         176, 146, 168, 182, 184, 91,  65,  158, 162, 95, 98,  100});
  CHECK(numbers_in(image::resized_like_pillow(pixels.narrow(0, 0, 3), {2, 3})) ==
        std::vector<int>{68, 120, 191, 99, 123, 163, 126, 153, 150, 143, 129, 129, 148, 141, 167,
                         147, 159, 102});
}

TEST_CASE("audio comes channels first") {
  const Buffer file = Buffer::copy_of(
      "RIFF\x2C\0\0\0WAVEfmt \x10\0\0\0\1\0\2\0\x40\x1F\0\0\0\x7D\0\0\4\0\x10\0"
      "data\x08\0\0\0\0\x80\0\x40\0\0\0\x20"sv);
  const io::Audio audio = io::decode_audio(file.span());
  CHECK(audio.sample_rate == 8000);
  REQUIRE(audio.samples.shape() == Dims{2, 2});
  CHECK(std::ranges::equal(std::span(audio.samples.data<float>(), 4),
                           std::vector<float>{-1, 0, 0.5, 0.25}));
  CHECK(io::decode_audio(file.span(), {16'000, true}).samples.shape() == Dims{1, 4});
  CHECK_THROWS_AS(io::decode_audio(file.span().first(file.size() - 1)), DataError);
}

}  // namespace
}  // namespace hr::test
