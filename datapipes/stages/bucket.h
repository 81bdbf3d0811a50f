/// The stage that batches samples of similar length.
#pragma once

#include <cstdint>

#include "datapipes/model/stage.h"
#include "datapipes/stages/options.h"

namespace hr {

/// Sorts each buffer of samples by length, cuts it into lists whose count times their longest is
/// within `max_tokens`, and gives those in random order. A longer sample is an error of its own.
StagePtr bucket_stage(StagePtr input, std::int64_t max_tokens, BucketOptions options = {});

}  // namespace hr
