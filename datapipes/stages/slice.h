/// The stages that count samples. Each keeps random access, and counts the same samples whether or
/// not a shuffle buffer follows it.
#pragma once

#include <cstdint>

#include "datapipes/model/stage.h"

namespace hr {

/// The first `count` samples, and all but those. Skipped samples need no work.
StagePtr take_stage(StagePtr input, std::int64_t count);
StagePtr skip_stage(StagePtr input, std::int64_t count);

/// `(index, sample)` pairs. After `shard`, the index is the one among all ranks' samples.
StagePtr enumerate_stage(StagePtr input, std::int64_t start = 0);

}  // namespace hr
