/// What random pipes do not show: every stop of each stage, and what a stage costs.
#include <doctest/doctest.h>

#include <atomic>

#include "base/cancellation.h"
#include "base/error.h"
#include "tests/datapipes/conformance.h"
#include "tests/datapipes/scratch_files.h"

namespace hr::testing {
namespace {

Value tokens(const Value& x) {
  return List(static_cast<std::size_t>(x.as_int() % 7), x);
}

/// Counts from 0 without end, but throws once in place of 5.
class Stumbling final : public IterPipe {
 public:
  std::string describe() const override { return "Stumbling()"; }
  std::unique_ptr<Cursor> open(const Run& /*run*/) const override {
    return std::make_unique<Counter>();
  }

 private:
  class Counter final : public Cursor {
   public:
    std::optional<Ticket> next() override {
      return at_++ == 5 ? throw DataError("five") : Ticket(at_ - 1);
    }
    Value save() const override { return at_; }
    void restore(const Value& state) override { at_ = state.as_int(); }

   private:
    std::int64_t at_ = 0;
  };
};

TEST_CASE("each stage restored at any stop gives exactly the rest") {
  const ScratchFiles files;
  files.write_shard("a", 0, 4);
  files.write_shard("b", 4, 9);
  const auto coin = [](const Value& /*x*/, Rng& rng) { return rng.below(3) != 0; };
  const auto same = [](const Value& x) { return x; };
  const Pipe stream = numbers(9).shuffle(3);
  const Pipe lists = numbers(45).shuffle().map(tokens);
  const Pipe samples =
      ListDirFiles(files.root(), "*.tar").load_files().read_from_tar().group_by_key();
  const std::vector<Pipe> pipes = {
      numbers(36).flat_map(tokens).take(100),
      numbers(40).map(same, {}, 7),
      lists.unbatch().skip(90),
      stream.batch(4).unbatch(),
      stream.batch(4, true).collate().unbatch(),
      lists.bucket(12, {.buffer_size = 20}).unbatch(),
      lists.pack(8, {.buffer_rows = 3}),
      lists.pack(4, {.overlong = Overlong::split}),
      lists.pack(2, {.dense = true}),
      stream.concat({numbers(0), stream}),
      stream.interleave({numbers(2), stream}).enumerate(),
      stream.zip({numbers(2).repeat()}),
      stream.mix({numbers(3)}),
      stream.mix({numbers(3)}, {.on_end = OnEnd::stop}),
      stream.mix({numbers(3), numbers(0)}, {.on_end = OnEnd::restart}),
      stream.repeat(2),
      stream.repeat().take(20),
      samples.decode().filter(coin, "cls").rename({{"label", "cls"}}).to_tuple({"label", "txt"}),
      samples.decode().select("cls").cache().repeat(2).shuffle(4),
  };
  const Key epoch = epoch_key(7, 3);
  LateExecutor executor(epoch, 3);
  for (const Pipe& pipe : pipes) {
    INFO(pipe.describe());
    check_every_stop(pipe, {epoch, &executor}, files.root());
  }
}

TEST_CASE("restoring computes one buffer again, however far the epoch has come") {
  std::atomic<int> calls = 0;
  const Pipe lists = numbers(20'000).map([&](const Value& x) {
    ++calls;
    return tokens(x);
  });
  for (const Pipe& pipe :
       {lists.bucket(12, {.buffer_size = 100}), lists.pack(10, {.buffer_rows = 30}),
        lists.pack(10, {.dense = true}), lists.unbatch(), lists.repeat().unbatch()}) {
    INFO(pipe.describe());
    const std::unique_ptr<Cursor> cursor = open_cursor(*pipe.stage(), {Key()});
    for (int i = 0; i < 3001; ++i) {
      cursor->next();
    }
    const std::unique_ptr<Cursor> restored = open_cursor(*pipe.stage(), {Key()});
    calls = 0;
    restored->restore(cursor->save());
    const Value sample = *next_value(*restored, Key());
    CHECK(calls < 200);
    CHECK(sample == *next_value(*cursor, Key()));
  }
}

TEST_CASE("an error of the order moves no batch boundary, and loses no sample") {
  const Pipe source(std::make_shared<Stumbling>());
  const Pipe batches = source.batch(4);
  const std::unique_ptr<Cursor> cursor = open_cursor(*batches.stage(), {Key()});
  CHECK(*next_value(*cursor, Key()) == list_of(0, 1, 2, 3));
  CHECK_THROWS_AS(cursor->next(), DataError);
  CHECK(cursor->save() == Value(4));
  CHECK(*next_value(*cursor, Key()) == list_of(4, 6, 7, 8));

  const Pipe buckets = source.bucket(100, {.buffer_size = 6});
  const std::unique_ptr<Cursor> sorted = open_cursor(*buckets.stage(), {Key()});
  CHECK_THROWS_AS(sorted->next(), DataError);
  CHECK(*next_value(*sorted, Key()) == list_of(0, 1, 2, 3, 4, 6));
}

TEST_CASE("a zip ends at an error of one input's order, rather than pair samples wrongly") {
  const Pipe pairs = numbers(9).zip({Pipe(std::make_shared<Stumbling>())}).skip(4);
  const std::unique_ptr<Cursor> cursor = open_cursor(*pairs.stage(), {Key()});
  CHECK(*next_value(*cursor, Key()) == tuple_of(4, 4));
  CHECK_THROWS_AS(cursor->next(), DataError);
  CHECK_FALSE(cursor->next());
}

TEST_CASE("an endless pipe that gives nothing can be cancelled") {
  const Pipe pipe = numbers(3).repeat().filter([](const Value& /*x*/) { return false; });
  int checks = 0;
  const CancellationScope cancel([&] {
    if (++checks > 1000) {
      throw Cancelled();
    }
  });
  CHECK_THROWS_AS(pipe.begin(), Cancelled);
}

}  // namespace
}  // namespace hr::testing
