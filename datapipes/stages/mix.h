/// The stage that draws each sample from one of several pipes.
#pragma once

#include <vector>

#include "datapipes/model/stage.h"
#include "datapipes/stages/options.h"

namespace hr {

/// An input of weight 0 is never read, and counts as ended.
StagePtr mix_stage(std::vector<StagePtr> inputs, MixOptions options = {});

}  // namespace hr
