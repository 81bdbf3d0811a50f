#include "base/cancellation.h"

#include <doctest/doctest.h>

#include <thread>

#include "base/error.h"

TEST_CASE("the innermost scope is asked, and the outer one again after it") {
  int outer_calls = 0;
  {
    const hr::CancellationScope outer([&] { ++outer_calls; });
    const auto cancelled_work = [] {
      const hr::CancellationScope inner([] { throw hr::Cancelled(); });
      hr::check_cancelled();
    };
    CHECK_THROWS_AS(cancelled_work(), hr::Cancelled);
    CHECK(outer_calls == 0);
    hr::check_cancelled();
  }
  hr::check_cancelled();
  CHECK(outer_calls == 1);
}

TEST_CASE("a scope cancels only its own thread") {
  const hr::CancellationScope scope([] { throw hr::Cancelled(); });
  std::thread([] { CHECK_NOTHROW(hr::check_cancelled()); }).join();
  CHECK_THROWS_AS(hr::check_cancelled(), hr::Cancelled);
}
