/// The stages that reorder samples, anew each epoch.
#pragma once

#include <cstdint>

#include "datapipes/model/stage.h"

namespace hr {

/// A global permutation. Throws TypeError unless `input` has random access.
StagePtr shuffle_stage(StagePtr input);

/// A buffer of `size` tickets, which also permutes the archives upstream.
StagePtr shuffle_stage(StagePtr input, std::int64_t size);

}  // namespace hr
