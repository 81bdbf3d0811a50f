#include "base/philox.h"

#include <doctest/doctest.h>

#include <set>

using Block = std::array<std::uint32_t, 4>;

TEST_CASE("philox gives the known answers published with Random123") {
  CHECK(hr::philox({0, 0, 0, 0}, 0) == Block{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(hr::philox({~0U, ~0U, ~0U, ~0U}, UINT64_MAX) ==
        Block{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
  CHECK(hr::philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822) ==
        Block{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

TEST_CASE("keys folded from different paths differ") {
  std::set<std::uint64_t> seen;
  for (std::uint64_t a = 0; a < 40; ++a) {
    for (std::uint64_t b = 0; b < 40; ++b) {
      seen.insert(hr::Key(a).fold(b).bits());
      seen.insert(hr::Key(0).fold(a).fold(b).bits());
    }
  }
  CHECK(seen.size() == 3200);
}

TEST_CASE("below has no bias where a plain remainder would have much") {
  // A remainder would put half the draws in the first third.
  const std::uint64_t bound = std::uint64_t{3} << 62;
  hr::Rng rng(hr::Key(1));
  int low = 0;
  for (int i = 0; i < 30000; ++i) {
    low += rng.below(bound) < bound / 3 ? 1 : 0;
  }
  CHECK(low == doctest::Approx(10000).epsilon(0.04));
}

TEST_CASE("uniform has the mean and variance of its interval") {
  hr::Rng rng(hr::Key(2));
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < 50000; ++i) {
    const double x = rng.uniform(2, 8);
    sum += x;
    squares += (x - 5) * (x - 5);
  }
  CHECK(sum / 50000 == doctest::Approx(5).epsilon(0.01));
  CHECK(squares / 50000 == doctest::Approx(3).epsilon(0.02));
}
