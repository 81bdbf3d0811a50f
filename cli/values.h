/// Reads the values of flags that have a form of their own. Each throws std::invalid_argument.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.h"

namespace hr::cli {

/// "500MB", "1.5G", "64KiB" or a plain number. Only the units with an i are powers of two.
std::uint64_t parse_size(std::string_view flag, const std::string& text);

/// "train=0.9" and "val=0.1".
void parse_splits(const std::vector<std::string>& items, ConvertArguments& arguments);

/// "3/8".
void parse_part(const std::string& text, ConvertArguments& arguments);

/// A container, an image format, or one of each.
void parse_formats(const std::vector<std::string>& names, ConvertArguments& arguments);

/// "id=str" and "age=int".
void parse_types(const std::vector<std::string>& items, OpenOptions& options);

/// Sets the limits of this process from items such as "member_bytes=8GB".
void apply_limits(const std::vector<std::string>& items);

}  // namespace hr::cli
