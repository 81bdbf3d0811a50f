/// The stage that opens archives.
#pragma once

#include "datapipes/formats/archives/archive.h"
#include "datapipes/formats/options.h"
#include "datapipes/model/stage.h"

namespace hr {

/// Turns each `(path, stream)` of an archive into a `(path/member, stream)` for each of its files.
/// Archives come one after another. After an error, its cursor goes on with the next archive.
StagePtr read_archives_stage(StagePtr input, ArchiveKind kind, const ArchiveOptions& options = {});

}  // namespace hr
