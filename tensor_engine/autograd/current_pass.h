/// What a node or a hook may know of the backward pass that runs it.
#pragma once

#include <functional>
#include <vector>

namespace hr::autograd {

struct CurrentPass {
  bool retains_graph = false;

  /// False for `grad`, and for a `backward` that was given its inputs.
  bool reaches_all_leaves = false;

  /// Called in order after the last node, unless the pass has thrown. They may throw.
  std::vector<std::function<void()>> at_end;
};

/// This thread's innermost pass, or null.
inline CurrentPass*& current_pass() {
  thread_local CurrentPass* pass = nullptr;
  return pass;
}

}  // namespace hr::autograd
