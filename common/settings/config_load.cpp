// Reads the configuration from a file, the files that it includes, and flags.
#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "common/settings/bindings.h"
#include "common/settings/config.h"
#include "common/settings/directives.h"
#include "common/settings/foreign.h"
#include "common/text.h"

namespace mayfly {
namespace {

constexpr std::size_t kMostFiles = 1000;
constexpr std::size_t kDeepestInclude = 16;

std::string absolute_path(const std::string& path) {
  std::error_code error;
  auto result = std::filesystem::absolute(path, error);
  if (!error) result = std::filesystem::weakly_canonical(result, error);
  if (error) return path;
  return (result.has_filename() ? result : result.parent_path()).string();
}

// A glob may match nothing, but a plain name must exist.
Result<std::vector<std::string>> expand(const std::string& pattern) {
  if (pattern.find_first_of("*?[") == pattern.npos) return std::vector{pattern};
  glob_t found{};
  const auto stop_unless_missing = [](const char* /*folder*/, int error) {
    return error == ENOENT || error == ENOTDIR ? 0 : 1;
  };
  const int outcome = glob(pattern.c_str(), 0, stop_unless_missing, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (outcome == 0 || outcome == GLOB_NOMATCH) return paths;
  return Error{fmt::format("cannot list the files of {}", printable(pattern, kLongestPath))};
}

bool is_flag(std::string_view word) { return word.starts_with("--"); }

// Takes `--name value...`, `--name=value` or `"--name value"` off the front of `argv`.
std::vector<std::string> take_flag(Words& argv, const SettingTable& table) {
  const std::string flag = argv.front().substr(2);
  const auto end = flag.find_first_of("= ");
  std::vector<std::string> words{flag.substr(0, end)};
  if (end != flag.npos) words.push_back(flag.substr(end + 1));
  // As in Redis, a bare --save means --save "", and a password may start with two dashes.
  const bool is_save = equals_ignoring_case(words[0], "save");
  const Setting* row = table.find(words[0]);
  const bool is_secret = row != nullptr && row->secret;
  for (argv = argv.subspan(1); !argv.empty(); argv = argv.subspan(1)) {
    if (is_flag(argv.front()) && (words.size() > 1 || !is_secret)) break;
    words.push_back(argv.front());
  }
  if (is_save && words.size() == 1) words.emplace_back();
  return words;
}

class Loader {
 public:
  explicit Loader(Config& config) : config_{config}, table_{table_of(config)} {}

  Status load_file(const std::string& path) {
    const auto shown = printable(path, kLongestPath);
    if (std::ranges::find(open_, absolute_path(path)) != open_.end()) {
      return Error{fmt::format("{} includes itself", shown)};
    }
    if (open_.size() == kDeepestInclude || ++files_ > kMostFiles) {
      return Error{fmt::format("includes may be at most {} deep, and {} in all", kDeepestInclude,
                               kMostFiles)};
    }
    const auto text = read_config_file(path);
    if (!text) return text.error();
    const auto lines = split_config(*text);
    if (!lines) return Error{fmt::format("{}, {}", shown, lines.error().message)};
    open_.push_back(absolute_path(path));
    for (std::size_t i = 0; i < lines->size(); ++i) {
      const auto& words = (*lines)[i].words;
      if (words.empty()) continue;
      const auto origin = fmt::format("{}, line {}", shown, i + 1);
      if (Status applied = apply_from(origin, words); !applied) return applied;
    }
    open_.pop_back();
    return {};
  }

  Status load_flags(Words argv) {
    while (!argv.empty()) {
      Status applied = apply_from("on the command line", take_flag(argv, table_));
      if (!applied) return applied;
    }
    return {};
  }

 private:
  // A user's rules name commands, so it is the server that checks them.
  Status apply_from(const std::string& origin, Words words) {
    if (equals_ignoring_case(words[0], kUserDirective)) {
      if (open_.size() > 1) config_.included.insert(kUserDirective);
      auto& user = config_.settings.access.users.emplace_back(UserLine{.origin = origin});
      user.words.assign(words.begin() + 1, words.end());
      return {};
    }
    const Status applied = apply(words);
    return applied ? applied : Error{fmt::format("{}: {}", origin, applied.error().message)};
  }

  Status apply(Words words) {
    const Words values = words.subspan(1);
    if (equals_ignoring_case(words[0], "include")) return include(values);
    const Setting* row = table_.find(words[0]);
    if (row == nullptr) return unknown(words[0]);
    if (open_.size() > 1) config_.included.insert(row->name);
    const Status applied = directives_.apply(*row, values);
    if (applied) return {};
    const bool has_comment =
        std::ranges::any_of(values, [](const auto& word) { return word.starts_with('#'); });
    const auto shown =
        row->secret || values.empty() ? "" : " " + printable(setting::joined(values));
    return Error{fmt::format("'{}{}': {}", row->name, shown,
                             has_comment && row->area != kRefusedArea
                                 ? "a comment needs a line of its own"
                                 : applied.error().message)};
  }

  // What follows an equals sign, or a space that is not ASCII's, may be a password.
  Error unknown(std::string_view word) const {
    constexpr std::string_view kNameLetters = "abcdefghijklmnopqrstuvwxyz0123456789-_";
    const auto end = lower_case(word).find_first_not_of(kNameLetters);
    const auto nearest = table_.nearest_name(word.substr(0, end));
    if (end == word.npos) {
      return {fmt::format("unknown setting '{}'; the nearest is '{}'", printable(word), nearest)};
    }
    return {
        fmt::format("unknown setting '{}...'; the nearest is '{}', with a space before its value",
                    printable(word.substr(0, end + 1)), nearest)};
  }

  Status include(Words values) {
    if (values.size() != 1) return Error{"'include' takes one file name or glob"};
    const auto paths = expand(values[0]);
    if (!paths) return paths.error();
    for (const std::string& path : *paths) {
      if (Status loaded = load_file(path); !loaded) return loaded;
    }
    return {};
  }

  Config& config_;
  SettingTable table_;
  Directives directives_;
  std::vector<std::string> open_;
  std::size_t files_ = 0;
};

}  // namespace

Result<Config> load_config(std::span<const std::string> argv_without_program) {
  Words argv = argv_without_program;
  Config config;
  Loader loader{config};
  if (!argv.empty() && !argv.front().starts_with('-')) {
    if (const Status loaded = loader.load_file(argv.front()); !loaded) return loaded.error();
    config.file = absolute_path(argv.front());
    argv = argv.subspan(1);
  }
  if (!argv.empty() && !is_flag(argv.front())) {
    return Error{
        fmt::format("unexpected argument '{}': give one file, then settings as --name value",
                    printable(argv.front()))};
  }
  if (const Status loaded = loader.load_flags(argv); !loaded) return loaded.error();
  config.settings.server.dir = absolute_path(config.settings.server.dir);
  if (!config.ignored.empty()) {
    std::vector<std::string> names;
    for (const auto& [name, value] : config.ignored) names.emplace_back(name);
    config.notices.push_back("These settings of Redis have no effect in mayfly: " +
                             setting::joined(names, ", "));
  }
  return config;
}

}  // namespace mayfly
