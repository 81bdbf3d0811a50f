#include "cli/completion.h"

#include <fmt/format.h>

namespace hr::cli {
namespace {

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

}  // namespace hr::cli
