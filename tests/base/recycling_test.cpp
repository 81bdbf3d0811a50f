#include "base/recycling.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace hr {
namespace {

TEST_CASE("a block is as large as was asked, and serves again, at every boundary of the sizes") {
  for (std::size_t edge = 64; edge <= std::size_t{16} << 20; edge += edge < 512 ? 64 : edge) {
    for (const std::size_t size : {edge - 1, edge, edge + 1}) {
      void* block = spare_block(size);
      std::memset(block, 1, size);
      const auto address = reinterpret_cast<std::uintptr_t>(block);
      recycle_block(block, size);
      // Had it been freed, this would take its place.
      const std::vector<char> rival(size);
      void* again = spare_block(size);
      if (kKeepsSpares && size <= std::size_t{8} << 20) {
        CHECK(reinterpret_cast<std::uintptr_t>(again) == address);
      }
      recycle_block(again, size);
    }
  }
}

TEST_CASE("recycled strings and vectors keep nothing of what they held") {
  for (std::size_t length = 0; length < 2100; length += 1 + length / 64) {
    std::string used(length, 'x');
    recycle(used);
    const std::string half(length / 2, 'y');
    CHECK(spare_string(half) == half);
    CHECK(spare_string({half, "/", half}) == half + "/" + half);
  }
  const auto held = std::make_shared<int>();
  for (std::size_t count = 0; count < 12; ++count) {
    std::vector<std::shared_ptr<int>> used(count, held);
    recycle(used);
    CHECK(held.use_count() == 1);
    const auto fresh = spare_vector<std::shared_ptr<int>>(count);
    CHECK(fresh.empty());
    CHECK(fresh.capacity() >= count);
  }
}

TEST_CASE("what dies on one thread serves another, and only so much is kept") {
  struct Item {
    int number = 0;
  };
  using Items = Spares<std::unique_ptr<Item>, 1>;
  constexpr std::size_t kClaimedBytes = 4096;
  std::thread([] {
    for (int number = 0; number < 5000; ++number) {
      auto item = std::make_unique<Item>(Item{number});
      Items::offer(0, kClaimedBytes, item);
    }
  }).join();
  std::set<int> numbers;
  while (const std::unique_ptr<Item> item = Items::take(0)) {
    CHECK(numbers.insert(item->number).second);
  }
  CHECK(numbers.size() >= (kKeepsSpares ? 500 : 0));
  CHECK(numbers.size() * kClaimedBytes <= std::size_t{2} << 20);
}

TEST_CASE("threads that recycle side by side never share a buffer") {
  std::atomic<int> spoiled = 0;
  const auto work = [&spoiled](char mark) {
    // Made before the thread's shelves, so that it dies after them.
    thread_local std::vector<Buffer> held;
    for (std::size_t round = 0; round < 50; ++round) {
      for (const Buffer& buffer : std::exchange(held, {})) {
        spoiled += buffer.view().find_first_not_of(mark) != std::string_view::npos ? 1 : 0;
      }
      for (std::size_t i = 0; i < 200; ++i) {
        const auto [buffer, data] = spare_buffer(1 + i % 3 * 300);
        std::fill_n(data, buffer.size(), mark);
        held.push_back(buffer);
      }
    }
  };
  {
    const std::jthread first(work, 'a');
    const std::jthread second(work, 'b');
    const std::jthread third(work, 'c');
  }
  CHECK(spoiled == 0);
}

}  // namespace
}  // namespace hr
