/// Random pipes against an interpreter that holds whole epochs in lists and defers nothing.
#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

#include "sampler/permutation.h"
#include "tests/datapipes/numbers.h"

namespace hr::testing {
namespace {

enum class Kind : std::uint8_t { map, jitter, filter, coin, buffer, batch, permute };

struct Step {
  Kind kind;
  std::int64_t size;
  bool drop_last;
};

std::int64_t weight(const Value& value) {
  if (!value.is_sequence()) {
    return value.as_int();
  }
  std::int64_t sum = 0;
  for (const Value& item : value.items()) {
    sum = (sum * 31 + weight(item)) % 1'000'003;
  }
  return sum;
}

Value stretch(const Value& x) {
  return weight(x) * 3 + 1;
}
Value jitter(const Value& x, Rng& rng) {
  return weight(x) + static_cast<std::int64_t>(rng.below(1000));
}
Value is_kept(const Value& x) {
  return weight(x) % 4 != 0;
}
Value coin(const Value& /*x*/, Rng& rng) {
  return rng.below(4) != 0;
}

Pipe extended(const Pipe& pipe, const Step& step) {
  switch (step.kind) {
    case Kind::map:
      return pipe.map(stretch);
    case Kind::jitter:
      return pipe.map(jitter);
    case Kind::filter:
      return pipe.filter(is_kept);
    case Kind::coin:
      return pipe.filter(coin);
    case Kind::buffer:
      return pipe.shuffle(step.size);
    case Kind::batch:
      return pipe.batch(step.size, step.drop_last);
    default:
      return pipe.shuffle();
  }
}

List through_buffer(const List& input, std::size_t size, Key key) {
  List buffer;
  List output;
  for (std::size_t read = 0; output.size() < input.size(); buffer.pop_back()) {
    while (buffer.size() < size && read < input.size()) {
      buffer.push_back(input[read++]);
    }
    std::swap(buffer[Rng(key.fold(output.size())).below(buffer.size())], buffer.back());
    output.push_back(buffer.back());
  }
  return output;
}

List interpret(const List& input, const Step& step, Key epoch, std::uint64_t stream) {
  const Key order = epoch.fold(UINT64_MAX).fold(stream);
  const auto size = static_cast<std::size_t>(step.size);
  if (step.kind == Kind::buffer) {
    return through_buffer(input, size, order.fold(1));
  }
  List output;
  for (std::size_t i = 0; i < input.size(); ++i) {
    Rng rng(epoch.fold(i).fold(stream));
    if (step.kind == Kind::map || step.kind == Kind::jitter) {
      output.push_back(step.kind == Kind::map ? stretch(input[i]) : jitter(input[i], rng));
    } else if (step.kind == Kind::permute) {
      output.push_back(input[Permutation(input.size(), order)[i]]);
    } else if (step.kind == Kind::batch) {
      if (i % size == 0) {
        output.emplace_back(List());
      }
      output.back().items().push_back(input[i]);
    } else if ((step.kind == Kind::filter ? is_kept(input[i]) : coin(input[i], rng)).as_bool()) {
      output.push_back(input[i]);
    }
  }
  if (step.kind == Kind::batch && step.drop_last && input.size() % size != 0) {
    output.pop_back();
  }
  return output;
}

TEST_CASE("random pipes give what a naive interpreter gives, and resume anywhere") {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Rng rng{Key(seed)};
    const Key epoch = epoch_key(seed, 1);
    List expected(rng.below(seed % 8 == 0 ? 700 : 90));
    std::iota(expected.begin(), expected.end(), 0);
    Pipe pipe = numbers(expected.size());
    std::uint64_t streams = 0;
    bool drawn = false;
    for (std::uint64_t count = rng.below(7); count > 0; --count) {
      // Under random access a draw follows the sample's last position, not the one it had then.
      const bool may_permute = pipe.has_random_access() && !drawn;
      const Step step{static_cast<Kind>(rng.below(may_permute ? 7 : 6)),
                      static_cast<std::int64_t>(1 + rng.below(9)), rng.below(2) == 0};
      pipe = extended(pipe, step);
      expected = interpret(expected, step, epoch, streams);
      drawn = drawn || step.kind == Kind::jitter;
      streams +=
          step.kind == Kind::map || step.kind == Kind::filter || step.kind == Kind::batch ? 0 : 1;
    }
    INFO("seed ", seed, ": ", pipe.describe());
    LateExecutor executor(epoch, 1 + rng.below(4));
    std::unique_ptr<Cursor> cursor = open_cursor(*pipe.stage(), {epoch, &executor});
    List given;
    while (std::optional<Value> sample = next_value(*cursor, epoch)) {
      given.push_back(std::move(*sample));
      if (rng.below(40) == 0) {
        const Value state = cursor->save();
        cursor = open_cursor(*pipe.stage(), {epoch, rng.below(2) == 0 ? &executor : nullptr});
        cursor->restore(state);
      }
    }
    REQUIRE(given == expected);
    REQUIRE(length_of(*pipe.stage()).value_or(given.size()) == given.size());
  }
}

TEST_CASE("a random map before a global shuffle draws by the position after it") {
  const Pipe pipe = numbers(50).map(jitter).shuffle();
  const Permutation order(50, epoch_key(0, 0).fold(UINT64_MAX).fold(1));
  for (std::uint64_t position = 0; position < 50; ++position) {
    Rng rng(epoch_key(0, 0).fold(position).fold(0));
    CHECK(pipe[static_cast<std::int64_t>(position)] == jitter(order[position], rng));
  }
}

}  // namespace
}  // namespace hr::testing
