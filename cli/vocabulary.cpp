#include "cli/vocabulary.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace hr::cli {
namespace {

std::size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t changed = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({changed, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string bash_script(const std::vector<Command>& commands) {
  std::string names;
  std::string choices;
  std::string flags;
  for (const Command& command : commands) {
    names += command.name + ' ';
    flags += fmt::format("    {},-*) words='", command.name);
    for (const Flag& flag : command.flags) {
      flags += flag.name + ' ';
      if (!flag.choices.empty()) {
        choices += fmt::format("    {},{}) words='{}' ;;\n", command.name, flag.name,
                               fmt::join(flag.choices, " "));
      }
    }
    flags += "' ;;\n";
  }
  return fmt::format(R"(_headrace() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  case ${{COMP_WORDS[1]}},${{COMP_WORDS[COMP_CWORD-1]}} in
{}    completion,completion) words='bash zsh fish' ;;
  esac
  case ${{COMP_WORDS[1]}},$word in
{}  esac
  if [[ $COMP_CWORD == 1 ]]; then words='{}--help --version'; fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _headrace headrace
)",
                     choices, flags, names);
}

std::string fish_script(const std::vector<Command>& commands) {
  const auto quoted = [](std::string text) {
    std::erase_if(text, [](char c) { return c == '\'' || c == '\\'; });
    return "'" + text + "'";
  };
  std::string script;
  for (const Command& command : commands) {
    script += fmt::format("complete -c headrace -f -n __fish_use_subcommand -a {} -d {}\n",
                          command.name, quoted(command.help));
    for (const Flag& flag : command.flags) {
      const std::string value = !flag.choices.empty()
                                    ? fmt::format(" -x -a '{}'", fmt::join(flag.choices, " "))
                                : flag.takes_value ? " -r"
                                                   : "";
      script +=
          fmt::format("complete -c headrace -n '__fish_seen_subcommand_from {}' -l {}{} -d {}\n",
                      command.name, flag.name.substr(2), value, quoted(flag.help));
    }
  }
  return script;
}

}  // namespace

std::string completion_script(const std::string& shell, const std::vector<Command>& commands) {
  if (shell == "fish") {
    return fish_script(commands);
  }
  return (shell == "zsh" ? "autoload -U +X bashcompinit && bashcompinit\n" : "") +
         bash_script(commands);
}

std::string flag_hints(std::string_view message) {
  constexpr auto kFlags = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"split=", "--from-split"},
      {"format=", "--from"},
      {"encoding=", "--encoding"},
      {"delimiter=", "--delimiter"},
      {"header=", "--header"},
      {"types=", "--types"},
      {"root=", "--root"},
      {"dtype=", "--dtype"},
      {"sequence_length=", "--sequence-length"},
      {"last_dot=", "--last-dot"},
      {"allow_missing_end=", "--allow-missing-end"},
      {"set_limits", "--limit NAME=N"},
  });
  std::string hints;
  for (const auto& [option, flag] : kFlags) {
    if (message.find(" " + std::string(option)) != std::string_view::npos) {
      hints += fmt::format("\nFor {}, this command has {}.", option, flag);
    }
  }
  return hints;
}

std::string suggestion(const std::string& word, const std::vector<std::string>& known) {
  std::string nearest;
  std::size_t least = std::min<std::size_t>(word.size() / 3, 3) + 2;
  for (const std::string& candidate : known) {
    const bool begins = word.size() > 3 && candidate.starts_with(word);
    if (const std::size_t distance = begins ? 1 : edit_distance(word, candidate);
        distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest.empty() ? "" : fmt::format(" Did you mean {}?", nearest);
}

}  // namespace hr::cli
