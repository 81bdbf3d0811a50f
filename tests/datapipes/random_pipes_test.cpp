/// Random pipes of all stages against the interpreter of naive_pipes.h.
#include <doctest/doctest.h>

#include "base/error.h"
#include "tests/datapipes/naive_pipes.h"
#include "tests/datapipes/numbers.h"

namespace hr::testing {
namespace {

using naive::has_failed;

/// Under random access a draw follows the sample's last position, so a sample waits to be told it.
using Item = std::function<Value(std::uint64_t position)>;
using Items = std::vector<Item>;

struct Model {
  Pipe pipe;
  std::function<Items(Key epoch)> items;
  /// The random steps so far.
  std::uint64_t steps = 0;
  bool at_random = true;

  List values(Key epoch) const {
    List values;
    for (const Item& item : items(epoch)) {
      values.push_back(item(values.size()));
    }
    return values;
  }

  Key order(Key epoch) const { return epoch.fold(UINT64_MAX).fold(steps); }
};

Items constants(const List& values) {
  Items items;
  items.reserve(values.size());
  for (const Value& value : values) {
    items.emplace_back([value](std::uint64_t /*position*/) { return value; });
  }
  return items;
}

Model stream(const Pipe& pipe, std::uint64_t steps, const std::function<List(Key)>& values) {
  return {pipe, [values](Key epoch) { return constants(values(epoch)); }, steps, false};
}

/// A stage that only rearranges, and so keeps random access.
Model moved(const Model& in, const Pipe& pipe, const std::function<Items(Items, Key)>& move) {
  const auto items = [=](Key epoch) {
    return move(in.at_random ? in.items(epoch) : constants(in.values(epoch)), epoch);
  };
  return {pipe, items, in.steps, in.at_random};
}

Key branch(Key epoch, std::uint64_t number) {
  return epoch.fold(UINT64_MAX - 1).fold(number);
}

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
  return weight(x) * 3 % 1'000'003 + 1;
}
Value fragile(const Value& x) {
  return weight(x) % 13 == 5 ? throw DataError("broken") : x;
}
Value sequence(const Value& x) {
  List tokens(static_cast<std::size_t>(weight(x) % 7));
  std::iota(tokens.begin(), tokens.end(), weight(x));
  return tokens;
}
Value jitter(const Value& x, Rng& rng) {
  return weight(x) + static_cast<std::int64_t>(rng.below(1000));
}
Value coin(const Value& x, Rng& rng) {
  return (rng.below(4) + static_cast<std::uint64_t>(weight(x))) % 4 != 0;
}
Value copies(const Value& x, Rng& rng) {
  return List(rng.below(4), x);
}
Value plus_count(Value list) {
  for (Value& x : list.items()) {
    x = weight(x) + std::ssize(list.items());
  }
  return list;
}
Value flattened(const Value& row) {
  List numbers;
  for (const auto& [name, field] : row.fields()) {
    const std::int64_t* data = field.as_tensor().data<std::int64_t>();
    numbers.insert(numbers.end(), data, data + field.as_tensor().numel());
  }
  return numbers;
}

Model mapped(const Model& in, const Pipe& pipe, const std::function<Value(Value, Rng&)>& function) {
  return moved(in, pipe, [=, steps = in.steps](Items items, Key epoch) {
    for (Item& item : items) {
      item = [=, inner = item](std::uint64_t position) -> Value {
        Rng rng(epoch.fold(position).fold(steps));
        try {
          const Value x = inner(position);
          return has_failed(x) ? Value() : function(x, rng);
        } catch (const DataError&) {
          return {};
        }
      };
    }
    return items;
  });
}

Model mapped(const Model& in, Value (*function)(const Value&)) {
  return mapped(in, in.pipe.map(function), [=](const Value& x, Rng&) { return function(x); });
}

Model drawing(Model model) {
  ++model.steps;
  return model;
}

Model flat(const Model& in, const Pipe& pipe, const std::function<Value(Value, Rng&)>& function) {
  return stream(pipe, in.steps, [=](Key epoch) {
    List output;
    std::uint64_t position = 0;
    for (const Value& x : in.values(epoch)) {
      Rng rng(epoch.fold(position++).fold(in.steps));
      const Value items = has_failed(x) ? List(1) : function(x, rng);
      output.insert(output.end(), items.items().begin(), items.items().end());
    }
    return output;
  });
}

Model batched(const Model& in, std::size_t size, bool drop_last) {
  const Pipe pipe = in.pipe.batch(static_cast<std::int64_t>(size), drop_last);
  return moved(in, pipe, [=](const Items& items, Key /*epoch*/) {
    Items batches;
    for (std::size_t i = 0; i + (drop_last ? size : 1) <= items.size(); i += size) {
      Items parts(items.begin() + static_cast<std::ptrdiff_t>(i), items.end());
      parts.resize(std::min(size, parts.size()));
      batches.emplace_back([=](std::uint64_t position) {
        List batch;
        batch.reserve(parts.size());
        for (const Item& part : parts) {
          batch.push_back(part(position * size + batch.size()));
        }
        return Value(batch);
      });
    }
    return batches;
  });
}

Model mapped_in_lists(const Model& in, std::size_t size) {
  return stream(in.pipe.map(plus_count, {}, static_cast<std::int64_t>(size)), in.steps, [=](Key e) {
    const List input = in.values(e);
    List output;
    for (std::size_t i = 0; i < input.size(); ++i) {
      std::int64_t sound = 0;
      for (std::size_t j = i - i % size; j < std::min(i - i % size + size, input.size()); ++j) {
        sound += has_failed(input[j]) ? 0 : 1;
      }
      output.push_back(has_failed(input[i]) ? Value() : weight(input[i]) + sound);
    }
    return output;
  });
}

enum class Join : std::uint8_t { concat, interleave, zip };

Model joined(const std::vector<Model>& models, const Pipe& pipe, Join how) {
  const bool at_random = std::ranges::all_of(models, &Model::at_random);
  const auto items = [=](Key epoch) {
    std::vector<Items> inputs;
    for (const Model& model : models) {
      const Key key = branch(epoch, inputs.size());
      inputs.push_back(at_random ? model.items(key) : constants(model.values(key)));
    }
    Items output;
    for (std::size_t i = 0; how == Join::concat && i < inputs.size(); ++i) {
      output.insert(output.end(), inputs[i].begin(), inputs[i].end());
    }
    for (std::size_t i = 0; how != Join::concat; ++i) {
      Items round;
      for (const Items& input : inputs) {
        if (i < input.size()) {
          round.push_back(input[i]);
        }
      }
      if (round.size() < (how == Join::zip ? inputs.size() : 1)) {
        break;
      }
      if (how == Join::zip) {
        round = {[round](std::uint64_t at) {
          return tuple_of(round[0](at), round[1](at), round[2](at));
        }};
      }
      output.insert(output.end(), round.begin(), round.end());
    }
    return output;
  };
  return {pipe, items, std::ranges::max(models, {}, &Model::steps).steps, at_random};
}

Model random_model(Rng& rng, std::uint64_t most, int stages);

Model with_others(const Model& in, Rng& rng) {
  const std::vector<Model> models = {in, random_model(rng, 20, 2),
                                     rng.below(2) == 0 ? in : random_model(rng, 20, 1)};
  const std::vector<Pipe> others = {models[1].pipe, models[2].pipe};
  switch (rng.below(5)) {
    case 0:
      return joined(models, in.pipe.concat(others), Join::concat);
    case 1:
      return joined(models, in.pipe.interleave(others), Join::interleave);
    case 2:
      return joined(models, in.pipe.zip(others), Join::zip);
    default:
      break;
  }
  const MixOptions options{{3, 0.5 * static_cast<double>(rng.below(3)), 2},
                           static_cast<OnEnd>(rng.below(3)),
                           rng.below(2)};
  const Model latest = std::ranges::max(models, {}, &Model::steps);
  return stream(in.pipe.mix(others, options), latest.steps + 1, [=](Key epoch) {
    const auto pass = [&](std::size_t i, std::uint64_t number) {
      return models[i].values(branch(branch(epoch, i), number));
    };
    return naive::mixed(pass, options, latest.order(epoch).fold(options.seed));
  });
}

Model regrouped(const Model& in, Rng& rng, std::size_t size) {
  const auto count = static_cast<std::int64_t>(size);
  const Model lists = mapped(in, sequence);
  switch (rng.below(7)) {
    case 0:
      return drawing(flat(in, in.pipe.filter(coin), [](const Value& x, Rng& draws) {
        return List(coin(x, draws).as_bool() ? 1 : 0, x);
      }));
    case 1:
      return drawing(flat(in, in.pipe.flat_map(copies), copies));
    case 2:
      return flat(lists, lists.pipe.unbatch(), [](const Value& x, Rng&) { return x; });
    case 3:
      return mapped_in_lists(in, size * size);
    case 4: {
      const std::size_t buffer = 2 + rng.below(40);
      const Pipe pipe = lists.pipe.bucket(2 * count, {.buffer_size = static_cast<int>(buffer)});
      const Model buckets = stream(pipe, in.steps + 1, [=](Key epoch) {
        return naive::bucketed(lists.values(epoch), 2 * size, buffer, in.order(epoch));
      });
      const auto same = [](const Value& x, Rng&) { return x; };
      return rng.below(2) == 0 ? buckets : flat(buckets, pipe.unbatch(), same);
    }
    default:
      break;
  }
  PackOptions options{.dense = rng.below(3) == 0,
                      .buffer_rows = 1 + static_cast<int>(rng.below(9))};
  options.overlong = static_cast<Overlong>(options.dense ? 0 : rng.below(4));
  return stream(lists.pipe.pack(count, options).map(flattened), in.steps,
                [=](Key epoch) { return naive::packed(lists.values(epoch), size, options); });
}

Model counted(const Model& in, Rng& rng, std::size_t size) {
  const auto count = static_cast<std::ptrdiff_t>(size);
  switch (rng.below(5)) {
    case 0:
      return moved(in, in.pipe.take(8 * count), [=](Items items, Key) {
        items.resize(std::min(items.size(), 8 * size));
        return items;
      });
    case 1:
      return moved(in, in.pipe.skip(count), [=](const Items& items, Key) {
        return Items(items.begin() + std::min(count, std::ssize(items)), items.end());
      });
    case 2:
      return moved(in, in.pipe.enumerate(count), [=](Items items, Key) {
        for (std::size_t i = 0; i < items.size(); ++i) {
          items[i] = [=, inner = items[i]](std::uint64_t at) {
            return tuple_of(size + i, inner(at));
          };
        }
        return items;
      });
    case 3:
      return moved(in, in.pipe.batch(count, true).unbatch(), [=](Items items, Key) {
        items.resize(items.size() / size * size);
        return items;
      });
    default:
      return joined(std::vector<Model>(1 + size % 3, in), in.pipe.repeat(1 + count % 3),
                    Join::concat);
  }
}

Model shuffled(const Model& in, Rng& rng, std::size_t size) {
  if (!in.at_random || rng.below(3) == 0) {
    return stream(in.pipe.shuffle(static_cast<std::int64_t>(size)), in.steps + 1, [=](Key epoch) {
      return naive::through_buffer(in.values(epoch), size, in.order(epoch).fold(1));
    });
  }
  return drawing(moved(in, in.pipe.shuffle(), [=](const Items& items, Key epoch) {
    Items output;
    while (output.size() < items.size()) {
      output.push_back(items[Permutation(items.size(), in.order(epoch))[output.size()]]);
    }
    return output;
  }));
}

Model cached(Model in, Rng& rng) {
  try {
    in.pipe = in.pipe.cache(rng.below(2) == 0 ? 4096 : 1 << 20);
  } catch (const std::invalid_argument&) {
    CHECK(in.steps > 0);
  }
  return in;
}

Model extended(const Model& in, Rng& rng) {
  const std::size_t size = 1 + rng.below(9);
  switch (rng.below(14)) {
    case 0:
      return mapped(in, stretch);
    case 1:
      return mapped(in, fragile);
    case 2:
      return drawing(mapped(in, in.pipe.map(jitter), jitter));
    case 3:
      return mapped(batched(in, size, rng.below(2) == 0), fragile);
    case 4:
      return cached(in, rng);
    case 5:
    case 6:
      return shuffled(in, rng, size);
    case 7:
    case 8:
      return counted(in, rng, size);
    case 9:
    case 10:
      return with_others(in, rng);
    default:
      return regrouped(in, rng, size);
  }
}

Model random_model(Rng& rng, std::uint64_t most, int stages) {
  List values(rng.below(most));
  std::iota(values.begin(), values.end(), 0);
  Model model{numbers(values.size()), [values](Key /*epoch*/) { return constants(values); }};
  for (auto count = rng.below(static_cast<std::uint64_t>(stages) + 1); count > 0; --count) {
    model = extended(model, rng);
  }
  return model;
}

/// An epoch, through cursors that are replaced at random.
List stop_and_go(const Pipe& pipe, Key epoch, Rng& rng) {
  LateExecutor executor(epoch, 1 + rng.below(4));
  std::unique_ptr<Cursor> cursor = open_cursor(*pipe.stage(), {epoch, &executor});
  List given;
  while (std::optional<Ticket> ticket = cursor->next()) {
    Ticket sample = settle(std::move(*ticket), epoch);
    given.push_back(sample.error.is_none() ? std::move(sample.value) : Value());
    if (rng.below(10 + given.size() / 4) == 0) {
      const Value state = cursor->save();
      cursor = open_cursor(*pipe.stage(), {epoch, rng.below(2) == 0 ? &executor : nullptr});
      cursor->restore(state);
    }
  }
  return given;
}

TEST_CASE("random pipes give what a naive interpreter gives, and resume anywhere") {
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Rng rng{Key(seed)};
    const Model model = random_model(rng, seed % 16 == 0 ? 400 : 70, 5);
    INFO("seed ", seed, ": ", model.pipe.describe());
    CHECK(model.pipe.has_random_access() == model.at_random);
    for (const Key epoch : {epoch_key(seed, 0), epoch_key(seed, 1)}) {
      List expected = model.values(epoch);
      std::ranges::replace_if(expected, has_failed, Value());
      REQUIRE(stop_and_go(model.pipe, epoch, rng) == expected);
      REQUIRE(length_of(*model.pipe.stage()).value_or(expected.size()) == expected.size());
    }
  }
}

/// Replaces one part of `state`, at any depth.
void damage(Value& state, Rng& rng) {
  if (state.is_sequence() && !state.items().empty() && rng.below(8) != 0) {
    damage(state[rng.below(state.items().size())], rng);
    return;
  }
  const List junk = {{},  -1,  0,      1,     7, 256, INT64_MAX, std::int64_t{1} << 60,
                     "7", 0.5, List(), Dict()};
  state = junk[rng.below(junk.size())];
}

TEST_CASE("a damaged state is refused with a DataError, or else is a state like any other") {
  int refused = 0;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Rng rng{Key(seed)};
    const Pipe pipe = random_model(rng, 70, 4).pipe;
    INFO("seed ", seed, ": ", pipe.describe());
    std::unique_ptr<Cursor> cursor = open_cursor(*pipe.stage(), {Key()});
    for (auto count = rng.below(30); count > 0; --count) {
      cursor->next();
    }
    Value state = cursor->save();
    damage(state, rng);
    cursor = open_cursor(*pipe.stage(), {Key()});
    try {
      cursor->restore(state);
      while (cursor->next()) {
      }
    } catch (const DataError&) {
      ++refused;
    }
  }
  CHECK(refused > 300);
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
