#include "ctl/cli/parser.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

namespace mayfly::ctl {
namespace {

// CLI11 would take a rule such as -@dangerous for an option, and split a password such as [a,b].
// A null in front, which no argument can hold, makes it take either as one plain word.
void shield(std::string& word) {
  const bool has_one_dash = word.starts_with('-') && !word.starts_with("--") && word != "-h";
  if (has_one_dash || word.starts_with('[')) word.insert(0, 1, '\0');
}

bool is_list(const Option& option) { return option.repeats && option.is_positional(); }

void add_to(CLI::App& app, const Option& option) {
  const auto set = [&option](const CLI::results_t& values) {
    for (const std::string& value : values) {
      const Status status = option.set(value.substr(value.starts_with('\0') ? 1 : 0));
      if (!status) throw CLI::ValidationError{option.name, status.error().message};
    }
    return true;
  };
  if (option.value_name.empty() && !option.is_positional()) {
    app.add_flag_callback(option.name, [set] { set({""}); }, option.help);
    return;
  }
  CLI::Option* added = app.add_option(option.name, CLI::callback_t{set}, option.help);
  added->type_name(option.value_name)->required(option.required);
  if (option.repeats) added->take_all();
  if (is_list(option)) added->allow_extra_args();
  if (!option.choices.empty()) added->transform(CLI::IsMember{option.choices, CLI::ignore_case});
}

}  // namespace

std::optional<Outcome> parse_arguments(const ToolRow& tool, const Options& options,
                                       std::vector<std::string> arguments) {
  const std::string name = fmt::format("mayflyctl {}", tool.name);
  CLI::App app{std::string{tool.summary}, name};
  app.footer(options.examples().empty() ? "" : "Examples:\n" + options.examples());
  for (const Option& option : options.list()) add_to(app, option);

  const auto dashes = std::ranges::find(arguments, "--");
  if (options.rest() != nullptr && dashes != arguments.end()) {
    options.rest()->assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  if (std::ranges::any_of(options.list(), is_list)) std::ranges::for_each(arguments, shield);
  std::ranges::reverse(arguments);  // CLI11 takes them from the back.
  try {
    app.parse(arguments);
    return std::nullopt;
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", app.help());
    return Exit::ok;
  } catch (const CLI::Error& error) {
    return Outcome{Exit::usage, {fmt::format("{}; see `{} --help`", error.what(), name)}};
  }
}

}  // namespace mayfly::ctl
