/// The stage that turns bytes into values.
#pragma once

#include <string>
#include <vector>

#include "datapipes/decoding/options.h"
#include "datapipes/model/stage.h"
#include "datapipes/model/transform.h"

namespace hr {

/// A host language's way to read pickles, and the names of the fields that hold them.
struct Unpickling {
  std::vector<std::string> names = {};
  /// Given a tuple of the bytes and how messages name them.
  TransformPtr load = {};
};

/// Decodes each field of a dict by its name's last extension, or a `(path, stream)` pair by its
/// path's. Under a name that says nothing, images and audio are known by their content. Images
/// become lazy, and audio a `(samples, rate)` tuple. All else stays bytes.
StagePtr decode_stage(StagePtr input, const DecodeOptions& options = {}, Unpickling pickles = {});

}  // namespace hr
