/// The table as it changes: operators that a library defines late, and those that were asked for.
#pragma once

#include <vector>

#include "tensor_engine/dispatch/op.h"

namespace hr::dispatch {

/// Runs the Definitions of the libraries that were opened since the last call, and gives their
/// operators. Each must be named "space.name", in a space that no built-in operator has. If one
/// throws, the operators of its file are dropped. No other thread may be reading the table.
std::vector<const Op*> define_new_operators();

/// `watch` is told of each operator that `find_operator` finds from now on. An operator's C++
/// function looks for it once, so a new process learns of all that run, inside kernels too.
void watch_lookups(void (*watch)(const Op&));

}  // namespace hr::dispatch
