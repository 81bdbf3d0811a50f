/// What the call path asks of ops/sparse. See Note [Sparse tensors].
#pragma once

#include <optional>

#include "tensor_engine/dispatch/op.h"

namespace hr::dispatch {

/// Each gets the calls that have a sparse argument, and throws Error if it has no rule.
struct SparseRules {
  /// Nothing, if the operator's own body knows sparse tensors.
  std::optional<Results> (*call)(const Op& op, Arguments arguments);
  void (*call_in_place)(const Op& op, Arguments arguments);
};

void install(const SparseRules& rules);

}  // namespace hr::dispatch
