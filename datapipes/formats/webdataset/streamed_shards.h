/// The samples of shards that can only be read from start to end.
#pragma once

#include <string>
#include <vector>

#include "datapipes/formats/webdataset/shard.h"
#include "datapipes/model/stage.h"

namespace hr {

/// It has a length if a manifest lists every shard, and then gives exactly that many tickets: an
/// error stands in for each sample that is not there.
StagePtr streamed_shards_stage(std::vector<ShardEntry> shards, const OpenOptions& options,
                               std::string description);

}  // namespace hr
