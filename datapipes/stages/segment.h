/// The stage that finds the documents in rows that were packed before they were stored.
#pragma once

#include <cstdint>

#include "datapipes/model/stage.h"
#include "datapipes/stages/options.h"

namespace hr {

/// Adds "segment_ids" and "position_ids" as `pack_stage` makes them, with a new segment after each
/// `eos`. A sample that is no dict becomes the field `key` of one. It is one to one.
StagePtr segment_stage(StagePtr input, std::int64_t eos, SegmentOptions options = {});

}  // namespace hr
