/// The stages that pick and rename the fields of dicts, and read none of them. A field may have
/// alternatives, "jpg;png", of which the first that a sample has is taken.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "datapipes/model/stage.h"

namespace hr {

/// A dict of these fields alone, under the names that they were found by.
StagePtr select_stage(StagePtr input, const std::vector<std::string>& fields);
StagePtr to_tuple_stage(StagePtr input, const std::vector<std::string>& fields);

/// Pairs of a new name and a field. As in WebDataset, the other fields stay, and come first.
StagePtr rename_stage(StagePtr input,
                      const std::vector<std::pair<std::string, std::string>>& names);

/// Makes these fields streams, which are not read on their way to a function.
StagePtr as_stream_stage(StagePtr input, const std::vector<std::string>& fields);

}  // namespace hr
