/// Any text, even with a true checksum, is either refused or a state that a loader can start from.
#include "base/error.h"
#include "datapipes/codecs/json.h"
#include "loader/order/order.h"
#include "loader/resume/state.h"
#include "tests/datapipes/numbers.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const hr::Plan plan =
      hr::make_plan(hr::testing::numbers(50).shuffle().shard({1, 3}).stage(), {.batch_size = 4});
  static const hr::Value other = hr::terms_of(
      hr::make_plan(hr::testing::numbers(50).shuffle().shard({0, 4}).stage(), {.batch_size = 3}));
  try {
    const hr::Value given = hr::decode_json({reinterpret_cast<const char*>(data), size}, "a state");
    const bool whole = given.kind() == hr::Value::Kind::dict && given.find("format") != nullptr;
    const hr::SavedState saved = hr::read_state(
        plan, whole ? given : hr::write_state(other, {.position = hr::Position::unpack(given)}));
    const auto order =
        hr::make_order(plan, hr::Key(), saved.position.value_or(hr::Position()), {}, nullptr, 0);
    while (order->next()) {
    }
  } catch (const hr::DataError&) {
    // Refused.
  }
  return 0;
}
