/// Futures, and a process group with its reducer, through the C++ interface.
#include <doctest/doctest.h>

#include <stdexcept>
#include <string>
#include <thread>

#include "tensor_engine/distributed/compression.h"
#include "tensor_engine/engine.h"
#include "tests/datapipes/scratch_files.h"

namespace hr::distributed {
namespace {

using doctest::Contains;

TEST_CASE("a future's steps may change its type, give another future, or give nothing") {
  const Promise<int> number;
  const Promise<std::string> word;
  const Future<std::size_t> length =
      number.future()
          .then([&](const Future<int>&) { return word.future(); })
          .then([](const Future<std::string>& done) { return done.value().size(); });
  const Future<Done> over = length.then([](const auto&) {});
  CHECK(number.set_value(1));
  CHECK_FALSE(number.set_value(2));
  CHECK_THROWS_WITH_AS(over.wait(deadline_in(Seconds(0.001))), Contains("deadline"), DistError);
  const std::jthread other([&] { word.set_value("four"); });
  over.wait();
  CHECK(length.value() == 4);
  CHECK(number.future().value() == 1);
}

TEST_CASE("an error passes down a chain, and a dropped promise is one") {
  const auto failed = ready(1).then([](const auto&) -> int { throw std::out_of_range("far"); });
  const auto later = failed.then([](const Future<int>& done) { return done.value() + 1; });
  CHECK_THROWS_WITH_AS(when_all<int>({ready(0), later}).wait(), "far", std::out_of_range);
  const Future<int> orphan = Promise<int>().future();
  CHECK_THROWS_WITH_AS(orphan.wait(), Contains("given up"), Error);
}

TEST_CASE("a reducer gives its hook's result to the parameters") {
  const testing::ScratchFiles folder;
  const ProcessGroup world = init_process_group({}, "file://" + (folder / "meeting"), 0, 1);
  const Tensor weight = ones({3}).requires_grad_();
  Reducer reducer(world, {{"weight", weight}});
  reducer.set_hook(
      [&](const GradBucket& bucket) { return average_as(world, bucket.buffer, DType::float16); });
  const Tensor loss = sum(weight * 2049);
  reducer.after_forward({loss});
  loss.backward();
  // Above 2048, float16 has only even numbers.
  CHECK(equal(weight.grad(), full({3}, 2048.0)));
  world.destroy();
  CHECK_THROWS_WITH_AS(world.barrier(), Contains("destroyed"), DistError);
}

}  // namespace
}  // namespace hr::distributed
