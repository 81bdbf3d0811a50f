/// The stages behind PyTorch's Subset and ConcatDataset. Their inputs have random access.
#pragma once

#include <cstdint>
#include <vector>

#include "datapipes/model/stage.h"

namespace hr {

/// The samples of `input` at `indices`, negative from the end, which are checked when used.
StagePtr subset_stage(StagePtr input, std::vector<std::int64_t> indices);

/// One input after another.
StagePtr concat_stage(std::vector<StagePtr> inputs);

}  // namespace hr
