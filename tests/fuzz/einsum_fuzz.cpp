/// Any equation is refused, or gives each operand a label for each of its dimensions.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/ops/products/subscripts.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 4) {
    return 0;
  }
  std::vector<std::int64_t> ranks;
  ranks.reserve(3);
  for (int i = 0; i < data[0] % 4; ++i) {
    ranks.push_back(data[1 + i] % 8);
  }
  try {
    const auto found =
        hr::ops::parse_subscripts({reinterpret_cast<const char*>(data) + 4, size - 4}, ranks);
    if (!std::ranges::equal(found.inputs, ranks, {}, [](const hr::Dims& labels) {
          return static_cast<std::int64_t>(labels.size());
        })) {
      std::abort();
    }
    for (const std::int64_t label : found.output) {
      const auto has_it = [&](const hr::Dims& labels) {
        return std::ranges::count(labels, label) > 0;
      };
      if (std::ranges::count(found.output, label) != 1 ||
          std::ranges::none_of(found.inputs, has_it)) {
        std::abort();
      }
    }
  } catch (const hr::Error& error) {
    if (!hr::is_utf8(error.what())) {
      std::abort();
    }
  }
  return 0;
}
