/// What an error message adds to help its reader mend the line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hr::cli {

/// Lines that give the flag for each option that `message` names as Python has it.
std::string flag_hints(std::string_view message);

/// "Did you mean …?" with the one of `known` that is nearest to `word`, or "" if none is near.
std::string suggestion(const std::string& word, const std::vector<std::string>& known);

}  // namespace hr::cli
