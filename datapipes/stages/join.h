/// The stages that join pipes by a fixed rule. Each has random access if all its inputs have.
#pragma once

#include <vector>

#include "datapipes/model/stage.h"

namespace hr {

/// One input after another.
StagePtr chain_stage(std::vector<StagePtr> inputs);

/// A sample of each input in turn. One that has ended is passed over.
StagePtr interleave_stage(std::vector<StagePtr> inputs);

/// Tuples of a sample of each input, until the shortest ends.
StagePtr zip_stage(std::vector<StagePtr> inputs);

}  // namespace hr
