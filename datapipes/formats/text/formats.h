/// The formats of text. docs/formats.md says what their samples hold.
#pragma once

#include "datapipes/formats/format.h"

namespace hr {

/// Also a file that holds one array of objects.
extern const Format kJsonlFormat;

/// They differ only in the delimiter that they expect.
extern const Format kCsvFormat;
extern const Format kTsvFormat;

/// Recognises all text that is not markup, so it must be asked last.
extern const Format kTextFormat;

/// A table or JSONL that names files. It recognises nothing by a head: ask `is_manifest`.
extern const Format kManifestFormat;

/// Whether `source`, which is a table or JSONL, names files that exist.
bool is_manifest(const Source& source);

/// How much of a pipe's content `Source::head` must hold, given its first `kHeadBytes`.
std::size_t head_needed_by(std::string_view format, std::string_view head);

}  // namespace hr
