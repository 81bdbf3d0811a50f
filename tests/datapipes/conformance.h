/// What every cursor must do. Each source and stage is put through `check_every_stop`.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>

#include "tests/datapipes/numbers.h"

namespace hr::testing {

/// Whether JSON can hold it, and it says nothing of where the data is or what it holds.
inline bool is_portable(const Value& state, const std::string& root) {
  const auto portable = [&](const Value& part) { return is_portable(part, root); };
  switch (state.kind()) {
    case Value::Kind::none:
    case Value::Kind::boolean:
    case Value::Kind::integer:
      return true;
    case Value::Kind::string:
      return state.as_string().find(root) == std::string::npos &&
             state.as_string().find("secret") == std::string::npos;
    case Value::Kind::list:
      return std::ranges::all_of(state.items(), portable);
    case Value::Kind::dict:
      return std::ranges::all_of(state.fields(), portable, &Dict::value_type::second);
    default:
      return false;
  }
}

inline void check_every_stop(const Pipe& pipe, const Run& run, const std::string& root) {
  // A state must also fit a run with another executor, or none.
  const auto restored = [&](const Value& state, Executor* executor) {
    std::unique_ptr<Cursor> cursor = open_cursor(*pipe.stage(), {run.epoch, executor});
    cursor->restore(state);
    return cursor;
  };
  const List all = rest_of(*open_cursor(*pipe.stage(), {run.epoch}), run.epoch);
  CHECK(length_of(*pipe.stage()).value_or(all.size()) == all.size());
  const std::unique_ptr<Cursor> cursor = open_cursor(*pipe.stage(), run);
  std::unique_ptr<Cursor> relay = open_cursor(*pipe.stage(), run);
  // The last two stops come after the end has been seen.
  for (std::size_t stop = 0; stop <= all.size() + 2; ++stop) {
    CAPTURE(stop);
    const auto given = static_cast<std::ptrdiff_t>(std::min(stop, all.size()));
    const Value state = cursor->save();
    REQUIRE(is_portable(state, root));
    REQUIRE(rest_of(*restored(state, nullptr), run.epoch) == List(all.begin() + given, all.end()));

    // This one is replaced at every stop, twice in a row.
    relay = restored(restored(relay->save(), nullptr)->save(), run.executor);
    const std::optional<Value> expected =
        stop < all.size() ? std::optional(all[stop]) : std::nullopt;
    REQUIRE((next_value(*relay, run.epoch) == expected));
    REQUIRE((next_value(*cursor, run.epoch) == expected));
  }
}

}  // namespace hr::testing
