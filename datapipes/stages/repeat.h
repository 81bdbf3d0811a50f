/// The stage that reads a pipe several times.
#pragma once

#include <cstdint>
#include <optional>

#include "datapipes/model/stage.h"

namespace hr {

/// `count` passes, each with its own order and draws, and with random access if `input` has it.
/// Without a count there is no end, and a pass that turns out empty is a DataError.
StagePtr repeat_stage(StagePtr input, std::optional<std::int64_t> count);

}  // namespace hr
