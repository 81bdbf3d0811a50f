/// What `decode()` can be told.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "datapipes/codecs/options.h"

namespace hr {

/// A name here stands for the fields and paths that equal it, or end in a dot and it.
struct DecodeOptions {
  ImageOptions image = {};
  /// Fields that are images with a mode of their own: `{{"mask.png", ImageMode::palette}}`.
  std::map<std::string, ImageMode> field_modes = {};
  AudioOptions audio = {};
  /// Unless it is empty, all other fields stay as they are.
  std::vector<std::string> only = {};
};

}  // namespace hr
