/// A shuffle that keeps reads large.
#pragma once

#include "datapipes/model/stage.h"
#include "datapipes/sharding/options.h"

namespace hr {

/// Throws TypeError if `input` has no random access.
StagePtr block_shuffle_stage(StagePtr input, const BlockOptions& options);

}  // namespace hr
