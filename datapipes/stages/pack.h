/// The stage that joins sequences into rows of one length.
#pragma once

#include <cstdint>

#include "datapipes/model/stage.h"
#include "datapipes/stages/options.h"

namespace hr {

/// Dicts of tensors of `length` rows: the packed fields, or "tokens" where a sample is no dict;
/// "segment_ids", which count a row's samples from 1; and "position_ids", which count from 0 in
/// each. Both are 0 on padding. Each buffer is fitted longest first, into the fullest row that
/// has room.
StagePtr pack_stage(StagePtr input, std::int64_t length, PackOptions options = {});

}  // namespace hr
