/// Datasets that are recognised by their content.
#pragma once

#include "datapipes/formats/options.h"
#include "datapipes/pipe.h"

namespace hr::datasets {

/// A pipe of dicts of raw fields. A path may be a file, a folder, a glob or a brace range.
Pipe open(const Strings& paths, const OpenOptions& options = {});

}  // namespace hr::datasets
