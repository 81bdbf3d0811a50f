/// Elements that are only moved, and so need code for each size and not for each dtype.
#pragma once

#include <array>
#include <cstddef>

#include "tensor_engine/core/dtype.h"

namespace hr::cpu {

template <std::size_t kSize>
using Element = std::array<std::byte, kSize>;

/// Returns `body(Element<N>{})` for the size N of `dtype`.
template <class Body>
decltype(auto) switch_size(DType dtype, const Body& body) {
  switch (item_size(dtype)) {
    case 1:
      return body(Element<1>{});
    case 2:
      return body(Element<2>{});
    case 4:
      return body(Element<4>{});
    case 8:
      return body(Element<8>{});
    default:
      return body(Element<16>{});
  }
}

}  // namespace hr::cpu
