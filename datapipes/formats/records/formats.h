/// The binary formats of records and arrays. docs/reference/records.md describes their samples.
#pragma once

#include <string>
#include <vector>

#include "datapipes/formats/format.h"

namespace hr {

extern const Format kTfRecordFormat;

/// Its paths are "index.json" files, each of which names its shards.
extern const Format kMdsFormat;

extern const Format kParquetFormat;
extern const Format kArrowFormat;

/// The names of the ClassLabel column of what those two opened: the only one, or else "label".
/// Empty for any other stage.
std::vector<std::string> class_names_of(const Stage& stage);

extern const Format kNpyFormat;
extern const Format kNpzFormat;

/// A file of images finds its file of labels, whether or not that is among the paths.
extern const Format kIdxFormat;

/// Has no mark in its content: it recognises the extensions "bin" and "tokens".
extern const Format kTokensFormat;

}  // namespace hr
