#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "loader/data_loader.h"
#include "loader/resume/bookmark.h"
#include "sampler/permutation.h"
#include "tests/datapipes/numbers.h"

using hr::Value;
using hr::testing::numbers;

namespace {

hr::Pipe noisy(const hr::Pipe& pipe) {
  return pipe.map([](const Value& number, hr::Rng& rng) {
    return Value(number.as_int() * 1000 + static_cast<std::int64_t>(rng.below(1000)));
  });
}

hr::List epoch_of(hr::DataLoader& loader) {
  hr::List batches;
  for (const Value& batch : loader) {
    batches.push_back(batch);
  }
  return batches;
}

std::string state_after(hr::DataLoader loader, int batches) {
  auto iterator = loader.begin();
  for (int i = 1; i < batches; ++i) {
    ++iterator;
  }
  return loader.state_dict();
}

class Unreachable final : public hr::MapPipe {
 public:
  std::string describe() const override { return "Unreachable()"; }
  std::uint64_t size() const override { return 8; }
  Value get(std::uint64_t index, const hr::Place& /*place*/) const override {
    if (index == 5) {
      throw hr::NetworkError("no answer");
    }
    return index;
  }
};

class Hinted final : public hr::MapPipe {
 public:
  std::string describe() const override { return "Hinted()"; }
  std::uint64_t size() const override { return 6400; }
  Value get(std::uint64_t index, const hr::Place& /*place*/) const override { return index; }
  void expect(std::uint64_t /*index*/, hr::Key /*epoch*/) const override { ++hints; }

  mutable std::atomic<int> hints = 0;
};

}  // namespace

TEST_CASE("a loader goes on from every stop, with other workers and the state's seed") {
  for (const hr::Pipe& pipe : {noisy(numbers(22).shuffle()), noisy(numbers(22).shuffle(6))}) {
    hr::DataLoader first(pipe, {.batch_size = 4, .num_workers = 3, .seed = 5});
    std::vector<std::string> states = {first.state_dict()};
    hr::List whole;
    for (const Value& batch : first) {
      whole.push_back(batch);
      states.push_back(first.state_dict());
    }
    const std::string between = first.state_dict();
    const hr::List following = epoch_of(first);
    for (std::size_t stop = 0; stop < states.size(); ++stop) {
      hr::DataLoader again(pipe, {.batch_size = 4, .num_workers = static_cast<int>(stop % 3)});
      again.load_state_dict(states[stop]);
      again.set_epoch(0);
      CHECK(epoch_of(again) ==
            hr::List(whole.begin() + static_cast<std::ptrdiff_t>(stop), whole.end()));
      CHECK(epoch_of(again) == following);
    }
    first.load_state_dict(between);
    CHECK(first.state_dict() == between);
    CHECK(epoch_of(first) == following);
  }
}

TEST_CASE("rank 0's state from four ranks resumes on three") {
  const auto loader = [](std::int64_t rank, std::int64_t ranks) {
    return hr::DataLoader(noisy(numbers(21).shuffle().shard({rank, ranks, hr::Remainder::uneven})),
                          {.batch_size = std::nullopt});
  };
  hr::DataLoader alone = loader(0, 1);
  const hr::List whole = epoch_of(alone);
  const std::string state = state_after(loader(0, 4), 2);
  for (std::size_t rank = 0; rank < 3; ++rank) {
    hr::List expected;
    for (std::size_t position = 8; position < whole.size(); ++position) {
      if (position % 3 == rank) {
        expected.push_back(whole[position]);
      }
    }
    hr::DataLoader again = loader(static_cast<std::int64_t>(rank), 3);
    again.load_state_dict(state);
    CHECK(epoch_of(again) == expected);
  }
}

TEST_CASE("a state that is cut, changed or another pipe's is refused") {
  std::string state = state_after(hr::DataLoader(numbers(9)), 3);
  hr::DataLoader loader(numbers(9));
  CHECK_THROWS_AS(hr::DataLoader(numbers(8)).load_state_dict(state), hr::DataError);
  CHECK_THROWS_AS(loader.load_state_dict(state.substr(0, 50)), hr::DataError);
  state.replace(state.find("\"samples\":3"), 11, "\"samples\":4");
  CHECK_THROWS_WITH_AS(loader.load_state_dict(state),
                       "the state is damaged: its checksum does not match its content",
                       hr::DataError);
}

TEST_CASE("a bookmark knows exactly which tasks were delivered, in any order") {
  constexpr std::uint64_t kTasks = 12;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    hr::Bookmark bookmark({});
    std::vector<bool> delivered(kTasks);
    const hr::Permutation order(kTasks, hr::Key(seed));
    for (std::uint64_t turn = 0; turn < kTasks; ++turn) {
      bookmark.add({order[turn], {order[turn] + 1}});
      delivered[order[turn]] = true;
      const hr::Position position = hr::Position::unpack(bookmark.position().pack());
      for (std::uint64_t task = 0; task < kTasks; ++task) {
        REQUIRE((task < position.mark.batches || position.is_ahead(task)) == delivered[task]);
      }
    }
    CHECK(bookmark.position().ahead.empty());
  }
}

TEST_CASE("a network failure is raised whatever on_error says") {
  for (const hr::OnError action : {hr::OnError::skip, hr::OnError::replace}) {
    hr::DataLoader loader(hr::Pipe(std::make_shared<Unreachable>()),
                          {.batch_size = 4, .num_workers = 1, .on_error = action});
    CHECK_THROWS_AS(epoch_of(loader), hr::NetworkError);
  }
}

TEST_CASE("a network failure before a filter moves no sample") {
  const auto kept = [](bool down) {
    return numbers(40).filter([down](const Value& number) {
      if (down && number.as_int() == 9) {
        throw hr::NetworkError("no answer");
      }
      return number.as_int() % 3 != 0;
    });
  };
  for (const std::int64_t buffer : {4, 16}) {
    hr::DataLoader first(kept(true).shuffle(buffer),
                         {.batch_size = std::nullopt, .num_workers = 1});
    hr::List seen;
    const auto read = [&](hr::DataLoader& loader) {
      for (const Value& number : loader) {
        seen.push_back(number);
      }
    };
    CHECK_THROWS_AS(read(first), hr::NetworkError);
    hr::DataLoader again(kept(false).shuffle(buffer), {.batch_size = std::nullopt});
    const hr::List whole = epoch_of(again);
    again.load_state_dict(first.state_dict());
    read(again);
    CHECK(seen == whole);
  }
  for (const std::int64_t rank : {0, 1}) {
    hr::DataLoader share(kept(true).shard({rank, 2, hr::Remainder::uneven}));
    CHECK_THROWS_AS(epoch_of(share), hr::NetworkError);
  }
}

TEST_CASE("local data is hardly hinted at") {
  const auto source = std::make_shared<Hinted>();
  hr::DataLoader loader(hr::Pipe(source), {.batch_size = 64});
  epoch_of(loader);
  CHECK(source->hints < 64);
}
