/// The scripts with which shells complete commands and flags.
#pragma once

#include <string>
#include <vector>

namespace hr::cli {

struct Flag {
  /// With its dashes.
  std::string name;
  std::string help;
  bool takes_value = false;
  std::vector<std::string> choices;
};

struct Command {
  std::string name;
  std::string help;
  std::vector<Flag> flags;
};

/// A script for "bash", "zsh" or "fish".
std::string completion_script(const std::string& shell, const std::vector<Command>& commands);

}  // namespace hr::cli
