/// JSON objects as rows: one on each line, or the items of one array.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "datapipes/formats/text/rows.h"
#include "datapipes/formats/text/text_file.h"

namespace hr {

/// The first JSON value of `text`, which starts with it. Only brackets and strings are looked at.
Cut cut_json_value(std::string_view text, bool last);

/// Whether a file starts as one of the two kinds does.
bool starts_as_json_rows(const TextHead& head);

/// For files like the one that starts with `head`. Given `fields`, it leaves out the others.
SyntaxPtr json_syntax(const TextHead& head, std::vector<std::string> fields);

}  // namespace hr
