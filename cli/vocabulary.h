/// The words that the command line knows, for completing and correcting them.
#pragma once

#include <string>
#include <string_view>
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

/// Lines that give the flag for each option that `message` names as Python has it.
std::string flag_hints(std::string_view message);

/// "Did you mean …?" with the one of `known` that is nearest to `word`, or "" if none is near.
std::string suggestion(const std::string& word, const std::vector<std::string>& known);

}  // namespace hr::cli
