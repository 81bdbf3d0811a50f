#include "datapipes/stages/state.h"

#include "base/error.h"

namespace hr {

void check_state(bool fits, const Stage& stage) {
  if (!fits) {
    throw DataError("the saved state of " + stage.describe() +
                    " is damaged, or does not fit this pipe");
  }
}

const List& state_items(const Value& state, std::size_t count, const Stage& stage) {
  check_state(state.is_sequence() && state.items().size() == count, stage);
  return state.items();
}

std::uint64_t state_count(const Value& state, const Stage& stage, std::uint64_t most) {
  check_state(state.kind() == Value::Kind::integer && state.as_int() >= 0 &&
                  static_cast<std::uint64_t>(state.as_int()) <= most,
              stage);
  return static_cast<std::uint64_t>(state.as_int());
}

}  // namespace hr
