/// The two nodes between a view and its base. See Note [Views and writes].
#pragma once

#include "tensor_engine/autograd/node.h"

namespace hr::autograd {

/// A history for `view`, from its base as that is now.
Edge view_of_base(const Tensor& view);

/// A history for the base of `view`, which was written to. `value` is that of what was written.
Edge write_to_base(const Tensor& view, Edge value);

}  // namespace hr::autograd
