/// The stage that makes samples of files.
#pragma once

#include "datapipes/formats/options.h"
#include "datapipes/model/stage.h"

namespace hr {

/// Turns `(name, stream)` pairs into dicts of lazy bytes, by the rules of webdataset.h. A sample
/// whose members lie apart is joined, as members.h says, or else is an error.
StagePtr group_stage(StagePtr input, const GroupOptions& options = {});

}  // namespace hr
