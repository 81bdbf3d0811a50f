#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <string>

#include "tensor_engine/dispatch/op.h"

namespace hr::dispatch {

TEST_CASE("every primitive has a body for the GPU, but those of inference on the CPU") {
  const auto is_for_cpu = [](const std::string& name) {
    constexpr std::array kStarts{"_packed_", "_add_packed_", "_quantize", "_dequantize",
                                 "_dynamic_linear"};
    return std::ranges::any_of(kStarts, [&](const char* start) { return name.starts_with(start); });
  };
  std::string lacking;
  int primitives = 0;
  for (const Op& op : operators()) {
    if (op.kind != Kind::composite && op.kind != Kind::view) {
      ++primitives;
      lacking += op.bodies[1].run == nullptr && !is_for_cpu(op.name) ? op.name + " " : "";
    }
  }
  CHECK(primitives > 200);
  CHECK(lacking == "");
}

}  // namespace hr::dispatch
