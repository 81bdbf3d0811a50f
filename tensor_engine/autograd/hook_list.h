/// The hooks of one node or leaf.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "tensor_engine/autograd/hooks.h"

namespace hr::autograd {

struct Hooks {
  /// In the order in which they run.
  enum class Phase : std::uint8_t { tensor, retain, before, after };

  struct Entry {
    Phase phase;
    std::uint64_t number;
    std::shared_ptr<const NodeHook> hook;
  };

  /// A hook may add or remove hooks. Throws Error if it changes a shape or a dtype.
  void run(Phase phase, std::vector<Tensor>& changed, const std::vector<Tensor>& given);

  std::mutex mutex;
  std::vector<Entry> entries;
  std::uint64_t count = 0;
};

/// Makes the node that is now `tensor`'s history fill its `grad`.
void keep_retaining(const Tensor& tensor);

}  // namespace hr::autograd
