/// Whole pages for large tensors. Those that were freed are kept, since fresh ones cost more than
/// most operators do: the kernel has to clear them.
#pragma once

#include <cstddef>

namespace hr {

struct Block {
  std::byte* data = nullptr;
  std::size_t size = 0;
};

/// At least `size` bytes, or no `data` if there are not that many. Any thread may give it back.
Block take_block(std::size_t size);
void give_back(Block block);

}  // namespace hr
