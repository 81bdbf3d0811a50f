/// The seek indexes of folders and archives, for `index --seek` and `verify`.
#pragma once

#include "cli/arguments.h"
#include "cli/samples.h"

namespace hr::cli {

Report index_for_seeking(const Input& input);

/// Adds a fault for each entry that would be believed, and is not what its image gives.
void check_seek_indexes(const Input& input, Faults& faults);

}  // namespace hr::cli
