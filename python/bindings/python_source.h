/// Python's sequences and iterables as the sources of pipes.
#pragma once

#include "datapipes/model/stage.h"
#include "python/bindings/gil.h"

namespace hr::python {

/// `sequence[i]` is called in the workers. Its length is asked once, here.
StagePtr sequence_stage(py::handle sequence);

/// `iter(iterable)` is called for each epoch, on the order side, and goes on from a state
/// through `load_state_dict`, or else by being replayed.
StagePtr iterable_stage(py::handle iterable, std::optional<std::uint64_t> length);

}  // namespace hr::python
