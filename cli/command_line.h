/// The commands and their flags.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/arguments.h"

namespace hr::cli {

struct Invocation {
  std::function<Report()> run;
  bool json = false;
};

/// `words` are the arguments after the program's name. Help is a command like the others.
/// Throws std::invalid_argument for a line that cannot be understood.
Invocation parse_command_line(std::vector<std::string> words);

}  // namespace hr::cli
