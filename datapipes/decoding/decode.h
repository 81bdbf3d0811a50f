/// The stage that turns bytes into values.
#pragma once

#include "datapipes/decoding/options.h"
#include "datapipes/model/stage.h"

namespace hr {

/// Decodes each field of a dict by its name's last extension, or a `(path, stream)` pair by its
/// path's. Images become lazy. What has no decoder, pickles too, stays bytes.
StagePtr decode_stage(StagePtr input, const DecodeOptions& options = {});

}  // namespace hr
