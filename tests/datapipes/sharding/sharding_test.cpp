#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

#include "tests/datapipes/conformance.h"

using hr::testing::numbers;

namespace {

using Order = std::vector<std::int64_t>;

Order order_of(const hr::Pipe& pipe, std::uint64_t epoch = 0, std::uint64_t seed = 0) {
  Order order;
  for (const hr::Value& sample : pipe.epoch(epoch, seed)) {
    order.push_back(sample.as_int());
  }
  return order;
}

}  // namespace

TEST_CASE("the cursors of shard and with_epoch resume from every stop") {
  const hr::Key epoch = hr::epoch_key(1, 2);
  hr::testing::LateExecutor executor(epoch, 3);
  const auto odd = [](const hr::Value& number) { return hr::Value(number.as_int() % 2 == 1); };
  for (const hr::Remainder remainder :
       {hr::Remainder::pad, hr::Remainder::drop, hr::Remainder::uneven}) {
    for (const std::int64_t rank : {0, 3}) {
      const hr::ShardOptions options{rank, 4, remainder, "padding"};
      for (const hr::Pipe& pipe :
           {numbers(22).shuffle(5).shard(options), numbers(2).shuffle(5).shard(options),
            numbers(22).shuffle({.block = 3, .lanes = 4}).shard(options),
            numbers(11).shuffle().filter(odd).with_epoch(17).shard(options),
            numbers(22).shuffle(3).shard(options).with_epoch(14)}) {
        CAPTURE(pipe.describe());
        hr::testing::check_every_stop(pipe, {epoch, &executor}, "/nowhere");
      }
    }
  }
}

TEST_CASE("a block shuffle is a permutation for any size, block and number of lanes") {
  for (std::uint64_t size = 0; size < 40; ++size) {
    Order all(size);
    std::iota(all.begin(), all.end(), 0);
    for (const std::int64_t block : {1, 3, 8, 100}) {
      for (const std::int64_t lanes : {1, 5, 64}) {
        Order order = order_of(numbers(size).shuffle({.block = block, .lanes = lanes}), size);
        std::ranges::sort(order);
        REQUIRE(order == all);
      }
    }
  }
}

TEST_CASE("two shards in a row split a share again") {
  CHECK(order_of(numbers(12).shard({1, 2}).shard({2, 3})) == Order{5, 11});
}

TEST_CASE("one rank of thousands finds its share of ten billion samples by arithmetic") {
  const hr::Pipe share = numbers(10'000'000'000).shuffle({.block = 1000}).shard({4095, 4096});
  CHECK(share.size() == 2'441'407);
  CHECK(share[-1].as_int() < 10'000'000'000);
}

TEST_CASE("the orders of one seed are fixed across releases") {
  CHECK(order_of(numbers(12).shuffle({.block = 3, .lanes = 2}), 1, 7) ==
        Order{4, 7, 5, 8, 6, 9, 1, 10, 2, 11, 3, 0});
  CHECK(order_of(numbers(4).shuffle().with_epoch(10), 1, 7) == Order{0, 2, 3, 1, 1, 3, 0, 2, 0, 2});
}
