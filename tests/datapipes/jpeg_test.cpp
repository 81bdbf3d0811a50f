#include <doctest/doctest.h>

#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "datapipes/codecs/jpeg_rows.h"
#include "datapipes/seeking/seek_file.h"
#include "datapipes/seeking/seek_memory.h"
#include "tests/datapipes/jpeg_samples.h"
#include "tests/datapipes/scratch_files.h"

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
  const bool fast = image::use_own_decoder(info, 0, info.output_height) != nullptr;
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

TEST_CASE("crops that learn and use a seek table have libjpeg's pixels at every scale") {
  Rng rng(Key(9));
  int sought = 0;
  for (int trial = 0; trial < 400; ++trial) {
    CAPTURE(trial);
    const JpegOptions options = random_options(rng);
    Bytes file = make_jpeg(options, rng);
    pad(file, rng);
    PlainKeeper keeper;
    for (const int reduction : {1, 2 << pick(rng, 3)}) {
      CAPTURE(reduction);
      const image::Size size{(options.height + reduction - 1) / reduction,
                             (options.width + reduction - 1) / reduction};
      const Bytes whole = decode_with_libjpeg(file, reduction).value();
      for (int crop = 0; crop < 8; ++crop) {
        const image::Rect region = random_region(rng, size);
        sought += keeper.table.known_rows > 1 && keeper.table.per_row > 1 ? 1 : 0;
        REQUIRE(decode_region(file, region, {reduction, &keeper}) == cut_out(whole, size, region));
      }
    }
  }
  CHECK(sought > 2500);
}

TEST_CASE("a seek table has no say in whether a mutated JPEG is refused") {
  Rng rng(Key(10));
  int refused_with_table = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    CAPTURE(trial);
    const JpegOptions options = random_options(rng);
    Bytes file = make_jpeg(options, rng);
    const auto header = find_marker(file, 0xDA) - file.begin() + 14;
    Bytes coded(file.begin() + header, file.end());
    coded.push_back(0);
    mutate(coded, rng);
    file.resize(static_cast<std::size_t>(header));
    file.insert(file.end(), coded.begin(), coded.end());
    pad(file, rng);
    PlainKeeper keeper;
    for (int crop = 0; crop < 6; ++crop) {
      const image::Rect region = random_region(rng, {options.height, options.width});
      const std::optional<Bytes> expected = outcome(file, region);
      REQUIRE(outcome(file, region, {.keeper = &keeper}) == expected);
      refused_with_table += !expected && keeper.table.known_rows > 0 ? 1 : 0;
    }
  }
  CHECK(refused_with_table > 50);
}

TEST_CASE("a forged seek table cannot make a good JPEG fail") {
  Rng rng(Key(11));
  for (int trial = 0; trial < 300; ++trial) {
    CAPTURE(trial);
    const JpegOptions options = random_options(rng);
    Bytes file = make_jpeg(options, rng);
    pad(file, rng);
    PlainKeeper keeper;
    image::learn_seek_table(file, "sample.jpg", keeper);
    keeper.table.known_rows = rng.below(keeper.table.known_rows + 3);
    for (std::uint64_t& point : keeper.table.points) {
      point ^= pick(rng, 3) == 0 ? std::uint64_t{1} << pick(rng, 32) : 0;
    }
    REQUIRE(
        outcome(file, random_region(rng, {options.height, options.width}), {.keeper = &keeper}));
  }
}

// This file is run a second time with HEADRACE_SIMD=baseline.
TEST_CASE("the decoder uses AVX2 unless it is missing or forbidden") {
  const char* level = std::getenv("HEADRACE_SIMD");
  bool expected = level == nullptr || std::string_view(level) != "baseline";
#ifdef __x86_64__
  expected = expected && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
  expected = false;
#endif
  CHECK(image::decodes_with_avx2() == expected);
}

TEST_CASE("blocks are put in rows alike with and without vectors") {
  Rng rng(Key(12));
  image::CodedBlock block;
  for (std::int64_t left = -1; left <= 62; ++left) {
    block.at(left) = static_cast<std::int16_t>(rng.bits());
  }
  std::array<std::int16_t, 64> expected{};
  std::array<std::int16_t, 64> found{};
  image::CodedBlock(block).move_to_rows_singly(expected.data());
  CHECK(expected[8] == block.at(60));
  block.move_to_rows(found.data());
  CHECK(found == expected);
  CHECK(block.values == image::CodedBlock().values);
}

image::SeekTable numbered_table(std::uint64_t number) {
  return {.known_rows = number, .points = std::vector<std::uint64_t>(1 + number % 40, number)};
}

seeking::ContentKey key_of(std::uint64_t number) {
  return seeking::ContentKey::of({reinterpret_cast<const std::uint8_t*>(&number), sizeof number});
}

seeking::Entry numbered_entry(std::uint64_t number) {
  seeking::Entry entry;
  seeking::pack_entry(key_of(number), numbered_table(number), entry);
  return entry;
}

/// How many of the first `count` numbers `store` has. What passes the checksum must be right.
template <class Store>
std::uint64_t count_found(const Store& store, std::uint64_t count) {
  std::uint64_t found = 0;
  for (std::uint64_t number = 0; number < count; ++number) {
    image::SeekTable table{.points = std::vector<std::uint64_t>(1 + number % 40)};
    seeking::Entry entry(seeking::entry_words(table));
    if (store.load(key_of(number), entry) && seeking::unpack_entry(key_of(number), entry, table)) {
      REQUIRE(table.points == numbered_table(number).points);
      REQUIRE(table.known_rows == number);
      ++found;
    }
  }
  return found;
}

TEST_CASE("seek memory keeps what threads give it until its budget is spent") {
  seeking::SeekMemory roomy(std::uint64_t{8} << 20);
  seeking::SeekMemory tight(50'000);
  const auto fill = [&] {
    for (std::uint64_t number = 0; number < 5000; ++number) {
      roomy.store(numbered_entry(number));
      tight.store(numbered_entry(number));
    }
  };
  std::thread other(fill);
  fill();
  other.join();
  CHECK(count_found(roomy, 6000) == 5000);
  CHECK(count_found(tight, 6000) > 100);
  CHECK(tight.bytes_used() <= 50'000);
  CHECK(count_found(seeking::SeekMemory(100), 10) == 0);
}

TEST_CASE("a seek index gives what was written and nothing wrong once it is damaged") {
  const testing::ScratchFiles folder;
  const auto write = [&](std::uint64_t count) {
    seeking::SeekFileWriter writer(folder / "index");
    for (std::uint64_t number = 0; number < 2 * count; ++number) {
      writer.add(numbered_entry(number / 2));
    }
    writer.commit();
  };
  for (const std::uint64_t count : {0U, 1U, 3000U, 9U}) {
    write(count);
    CHECK(count_found(seeking::SeekFile::open(folder / "index").value(), count + 50) == count);
  }
  const Buffer good = File::at(folder / "index").read();
  Rng rng(Key(13));
  for (int trial = 0; trial < 300; ++trial) {
    Bytes bytes(good.span().begin(), good.span().end());
    mutate(bytes, rng);
    folder.write("index", std::string(bytes.begin(), bytes.end()));
    if (const std::optional<seeking::SeekFile> index = seeking::SeekFile::open(folder / "index")) {
      count_found(*index, 9);
      folder.write("index", "cut while it is in use");
      CHECK(count_found(*index, 9) == 0);
    }
  }
}

}  // namespace
}  // namespace hr::test
