// `completion`: a script for bash, made from the table of tools and their options.
#include <boost/json/value.hpp>
#include <map>

#include "ctl/cli/tool.h"

namespace mayfly::ctl {
namespace {

// One arm of the script's `case`. Anything that it does not offer is completed as a file's name.
std::string arm_for(const ToolRow& row) {
  const auto tool = row.make();
  Options options;
  tool->declare(options);
  std::string flags = "--help --json";
  std::string words;
  for (const Option& option : options.list()) {
    if (!option.is_positional()) {
      flags += ' ' + option.name;
      continue;
    }
    for (const std::string& choice : option.choices) words += ' ' + choice;
  }
  return fmt::format("    '{} '*) flags='{}' words='{}' ;;\n", row.name, flags, words);
}

class Completion final : public Tool {
 public:
  void declare(Options& options) override {
    options.positional("SHELL", shell_, "The shell.").choices = {"bash"};
    options.examples("  source <(mayflyctl completion bash)");
  }

  Outcome run(Console& console) override {
    std::string arms;
    std::map<std::string, std::string> next_words;
    for (const ToolRow& row : tools()) {
      arms += arm_for(row);
      const auto first = row.name.substr(0, row.name.find(' '));
      next_words[""] += fmt::format(" {}", first);
      if (first != row.name) next_words[std::string{first}] += row.name.substr(first.size());
    }
    for (const auto& [typed, words] : next_words) {
      arms += fmt::format("    '{} ') words='{}' ;;\n", typed, words);
    }
    const std::string script = fmt::format(R"sh(_mayflyctl() {{
  local flags=--help words='' typing=${{COMP_WORDS[COMP_CWORD]}}
  case "${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{}  esac
  [[ $typing != -* ]] || words=$flags
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typing")
}}
complete -o default -F _mayflyctl mayflyctl)sh",
                                           arms);
    console.line("{}", script);
    console.json({{"script", script}});
    return Exit::ok;
  }

 private:
  std::string shell_ = "bash";
};

}  // namespace

std::unique_ptr<Tool> make_completion() { return std::make_unique<Completion>(); }

}  // namespace mayfly::ctl
