#include <doctest/doctest.h>

#include "base/error.h"
#include "datapipes/codecs/jpeg_entropy.h"
#include "tests/datapipes/jpeg_samples.h"

namespace hr::test {
namespace {

bool takes_fast_path(const Bytes& file) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct info{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, file.data(), file.size());
  jpeg_read_header(&info, TRUE);
  jpeg_start_decompress(&info);
  const bool fast = image::use_fast_entropy_decoder(info, 0);
  jpeg_destroy_decompress(&info);
  return fast;
}

Bytes::iterator find_marker(Bytes& file, std::uint8_t code) {
  const auto found = std::ranges::search(file, std::array<std::uint8_t, 2>{0xFF, code});
  REQUIRE(!found.empty());
  return found.begin();
}

void mutate(Bytes& file, Rng& rng) {
  const auto place = file.begin() + pick(rng, std::ssize(file));
  switch (pick(rng, 5)) {
    case 0:
      file.erase(place);
      break;
    case 1:
      file.insert(place, static_cast<std::uint8_t>(pick(rng, 256)));
      break;
    case 2:
      *place = 0xFF;
      break;
    default:
      *place ^= static_cast<std::uint8_t>(1 << pick(rng, 8));
  }
}

TEST_CASE("any crop of any layout has the pixels of libjpeg's whole image") {
  Rng rng(Key(1));
  for (int trial = 0; trial < 600; ++trial) {
    CAPTURE(trial);
    const JpegOptions options = random_options(rng);
    const Bytes file = make_jpeg(options, rng);
    const image::Size size{options.height, options.width};
    REQUIRE(image::read_size(file, "sample.jpg") == size);
    REQUIRE(takes_fast_path(file) == (!options.progressive && !options.arithmetic));
    const Bytes whole = decode_with_libjpeg(file).value();
    REQUIRE(decode_region(file, {0, 0, size.height, size.width}) == whole);
    for (int crop = 0; crop < 12; ++crop) {
      const image::Rect region = random_region(rng, size);
      REQUIRE(decode_region(file, region) == cut_out(whole, size, region));
    }
  }
}

TEST_CASE("a mutated JPEG is refused or has libjpeg's pixels") {
  Rng rng(Key(2));
  int compared = 0;
  int refused = 0;
  for (int trial = 0; trial < 150; ++trial) {
    const Bytes original = make_jpeg(random_options(rng), rng);
    for (int mutant = 0; mutant < 40; ++mutant) {
      CAPTURE(trial);
      CAPTURE(mutant);
      Bytes file = original;
      for (int count = pick(rng, 3); count >= 0; --count) {
        mutate(file, rng);
      }
      try {
        const image::Size size = image::read_size(file, "sample.jpg");
        if (size.height * size.width > 100'000) {
          continue;
        }
        const image::Rect region = random_region(rng, size);
        const Bytes pixels = decode_region(file, region);
        if (const std::optional<Bytes> whole = decode_with_libjpeg(file)) {
          REQUIRE(pixels == cut_out(*whole, size, region));
          ++compared;
        }
      } catch (const DataError& error) {
        REQUIRE(std::string_view(error.what()).starts_with("'sample.jpg' "));
        ++refused;
      }
    }
  }
  CHECK(compared > 1000);
  CHECK(refused > 1000);
}

TEST_CASE("a JPEG cut at any byte is refused even for its first pixel") {
  Rng rng(Key(3));
  for (const JpegOptions& options :
       {JpegOptions{.height = 40, .width = 16}, JpegOptions{.width = 9, .restart_interval = 2},
        JpegOptions{.height = 20, .width = 9, .progressive = true}}) {
    const Bytes file = make_jpeg(options, rng);
    for (auto end = file.begin(); end < file.end(); ++end) {
      CHECK_THROWS_AS(decode_region(Bytes(file.begin(), end), {0, 0, 1, 1}), DataError);
    }
  }
}

TEST_CASE("a scan that stops early is refused though the end marker follows") {
  Rng rng(Key(4));
  for (const bool progressive : {false, true}) {
    Bytes file = make_jpeg({.progressive = progressive}, rng);
    file.erase(file.end() - 200, file.end() - 2);
    CHECK_THROWS_WITH_AS(decode_region(file, {0, 0, 61, 83}), doctest::Contains("premature end"),
                         DataError);
  }
}

TEST_CASE("fill bytes and stray bytes before a restart marker change no pixel") {
  Rng rng(Key(5));
  Bytes file = make_jpeg({.restart_interval = 3}, rng);
  const Bytes expected = decode_with_libjpeg(file).value();
  file.insert(find_marker(file, JPEG_RST0 + 1), {0xFF, 0xFF});
  file.insert(find_marker(file, JPEG_RST0 + 2), 20, 0x55);
  CHECK(takes_fast_path(file));
  CHECK(decode_region(file, {0, 0, 61, 83}) == expected);
}

TEST_CASE("restart markers out of order are left to libjpeg and refused") {
  Rng rng(Key(6));
  Bytes file = make_jpeg({.restart_interval = 3}, rng);
  find_marker(file, JPEG_RST0 + 1)[1] = JPEG_RST0 + 2;
  CHECK_FALSE(takes_fast_path(file));
  CHECK_THROWS_AS(decode_region(file, {0, 0, 61, 83}), DataError);
}

TEST_CASE("a JPEG without Huffman tables uses the standard's and not the last file's") {
  Rng rng(Key(7));
  Bytes file = make_jpeg({}, rng);
  const Bytes expected = decode_with_libjpeg(file).value();
  file.erase(find_marker(file, 0xC4), find_marker(file, 0xDA));
  decode_region(make_jpeg({.optimize = true}, rng), {0, 0, 61, 83});
  CHECK(decode_region(file, {0, 0, 61, 83}) == expected);
}

TEST_CASE("a progressive JPEG of endless scans is refused") {
  Rng rng(Key(8));
  Bytes file = make_jpeg({.height = 8, .width = 8, .progressive = true}, rng);
  const auto first = find_marker(file, 0xDA);
  const std::array<std::uint8_t, 2> next_table{0xFF, 0xC4};
  const Bytes scan(first, std::search(first, file.end(), next_table.begin(), next_table.end()));
  for (int copy = 0; copy < 500; ++copy) {
    file.insert(find_marker(file, 0xDA), scan.begin(), scan.end());
  }
  CHECK_THROWS_WITH_AS(decode_region(file, {0, 0, 8, 8}), doctest::Contains("more than 500 scans"),
                       DataError);
}

}  // namespace
}  // namespace hr::test
