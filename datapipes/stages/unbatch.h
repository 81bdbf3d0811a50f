/// The stage that takes batches apart.
#pragma once

#include "datapipes/model/stage.h"
#include "datapipes/stages/options.h"

namespace hr {

/// The samples of each list or collated batch. Straight after `batch` it keeps what the samples
/// had before: their length, their random access, and errors of their own.
StagePtr unbatch_stage(StagePtr input, const UnbatchOptions& options = {});

}  // namespace hr
