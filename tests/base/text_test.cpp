#include "base/text.h"

#include <doctest/doctest.h>
#include <iconv.h>

#include <array>

#include "base/philox.h"

namespace {

bool iconv_accepts(iconv_t converter, std::string text) {
  std::array<char, 64> converted{};
  char* source = text.data();
  char* target = converted.data();
  std::size_t left = text.size();
  std::size_t room = converted.size();
  iconv(converter, &source, &left, &target, &room);
  return left == 0;
}

}  // namespace

TEST_CASE("is_utf8 agrees with iconv on bytes from the edges of every range") {
  constexpr std::array<std::uint8_t, 20> kEdges = {0x00, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0,
                                                   0xBF, 0xC0, 0xC1, 0xC2, 0xDF, 0xE0, 0xED,
                                                   0xEF, 0xF0, 0xF3, 0xF4, 0xF5, 0xFF};
  iconv_t converter = iconv_open("UTF-16LE", "UTF-8");
  hr::Rng rng(hr::Key(1));
  int valid = 0;
  for (int i = 0; i < 50000; ++i) {
    std::string text(rng.below(4) + 1, ' ');
    for (char& byte : text) {
      byte = static_cast<char>(kEdges[rng.below(kEdges.size())]);
    }
    REQUIRE(hr::is_utf8(text) == iconv_accepts(converter, text));
    REQUIRE(iconv_accepts(converter, hr::printable(text)));
    valid += hr::is_utf8(text) ? 1 : 0;
  }
  iconv_close(converter);
  CHECK(valid > 1000);
}

TEST_CASE("printable keeps every script and escapes what could steer a terminal") {
  CHECK(hr::printable("naïve 猫 🐈.jpg") == "naïve 猫 🐈.jpg");
  CHECK(hr::printable("a\x1b[2J\n") == R"(a\x1b[2J\x0a)");
  CHECK(hr::printable(std::string("a\0b", 3)) == R"(a\x00b)");
  CHECK(hr::printable("\xc2\x9b") == R"(\xc2\x9b)");
  CHECK(hr::printable(std::string{'\xe2', '\x80', '\xae'}) == R"(\xe2\x80\xae)");
  CHECK(hr::quote("caf\xe9") == R"('caf\xe9')");
}

TEST_CASE("with_commas groups digits in threes") {
  CHECK(hr::with_commas(0) == "0");
  CHECK(hr::with_commas(999) == "999");
  CHECK(hr::with_commas(1000) == "1,000");
  CHECK(hr::with_commas(100000) == "100,000");
  CHECK(hr::with_commas(UINT64_MAX) == "18,446,744,073,709,551,615");
}
