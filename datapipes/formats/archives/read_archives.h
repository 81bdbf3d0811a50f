/// The stage that opens archives.
#pragma once

#include <optional>

#include "datapipes/formats/archives/archive.h"
#include "datapipes/formats/options.h"
#include "datapipes/model/stage.h"

namespace hr {

/// The cursor of the stage below, for a reader that would only take its pairs apart again.
class MemberCursor : public Cursor {
 public:
  /// In place of `next`, the file in the pair that it would give.
  virtual std::optional<File> next_member() = 0;
};

/// Turns each `(path, stream)` of an archive into a `(path/member, stream)` for each of its files.
/// Archives come one after another. After an error, its cursor goes on with the next archive.
StagePtr read_archives_stage(StagePtr input, ArchiveKind kind, const ArchiveOptions& options = {});

}  // namespace hr
