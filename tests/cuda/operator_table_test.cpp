#include <doctest/doctest.h>

#include <string>

#include "tensor_engine/dispatch/op.h"

namespace hr::dispatch {

TEST_CASE("every primitive has a body for the GPU") {
  std::string lacking;
  int primitives = 0;
  for (const Op& op : operators()) {
    if (op.kind != Kind::composite && op.kind != Kind::view) {
      ++primitives;
      lacking += op.bodies[1].run == nullptr ? op.name + " " : "";
    }
  }
  CHECK(primitives > 200);
  CHECK(lacking == "");
}

}  // namespace hr::dispatch
