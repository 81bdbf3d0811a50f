/// Folders in which a sample is one file, or a few.
#pragma once

#include <memory>
#include <string>

#include "datapipes/formats/format.h"
#include "datapipes/storage/string_list.h"

namespace hr {

/// The files of `names`, which start from the one path of `source`, grouped by WebDataset's rule.
/// Throws DataError for a name that has no key. With `ungrouped`, each file is a sample.
StagePtr grouped_files_stage(const Source& source, std::shared_ptr<const StringList> names,
                             bool ungrouped = false);

/// One sample for each, labelled by the first folder in its name.
StagePtr class_files_stage(const Source& source, std::shared_ptr<const StringList> names);

}  // namespace hr
