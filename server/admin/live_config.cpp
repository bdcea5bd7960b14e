#include "server/admin/live_config.h"

#include <ranges>

#include "common/info.h"
#include "common/log.h"
#include "common/settings/bindings.h"
#include "common/settings/directives.h"
#include "common/text.h"
#include "persistence/files/replace_config_file.h"
#include "server/access/access_control.h"

namespace mayfly {
namespace {

bool names_a_tls_setting(Args pairs) {
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    if (lower_case(pairs[i]).starts_with("tls-")) return true;
  }
  return false;
}

// The file, and then the process's flags. Standard input cannot be read again, so it is left out.
std::vector<std::string> arguments_at_next_start(const std::string& file) {
  std::vector<std::string> arguments{file};
  const auto line = read_config_file("/proc/self/cmdline");
  if (!line || line->empty()) return arguments;
  // Each argument ends with a null.
  for (const auto piece :
       std::views::split(std::string_view{*line}.substr(0, line->size() - 1), '\0')) {
    const std::string_view word{piece.begin(), piece.end()};
    if (arguments.size() > 1 || word.starts_with("--")) arguments.emplace_back(word);
  }
  if (arguments.back() == "-") arguments.pop_back();
  return arguments;
}

// A flag adds to the file's save points, which changes nothing if the file has them already.
bool only_repeats(const std::string& saved, const std::string& started) {
  return started.starts_with(saved + ' ') &&
         (' ' + saved + ' ').find(started.substr(saved.size()) + ' ') != saved.npos;
}

// Of the settings that CONFIG SET can change, those to which the flags give another value than the
// file does.
std::vector<std::string> overridden_by_flags(const std::string& file) {
  auto saved = load_config({&file, 1});
  auto started = load_config(arguments_at_next_start(file));
  if (!saved || !started) return {};
  const SettingTable saved_table{saved->settings};
  const SettingTable started_table{started->settings};
  std::vector<std::string> names;
  for (const Setting& row : saved_table.rows()) {
    const std::string in_file = row.value.get();
    const std::string at_start = started_table.find(row.name)->value.get();
    if (row.change != Change::any_time || in_file == at_start) continue;
    if (row.name != "save" || !only_repeats(in_file, at_start)) names.emplace_back(row.name);
  }
  return names;
}

}  // namespace

// The certificates are read last, since that step alone cannot be undone.
Status LiveConfig::set(Args pairs) {
  Config before = config_;
  if (auto changed = config_set(config_, pairs); !changed) return changed;
  Status applied = parts_.reconfigure();
  if (applied && names_a_tls_setting(pairs)) applied = reload_tls_();
  if (applied) return {};
  config_ = std::move(before);
  if (const auto undone = parts_.reconfigure(); !undone) {
    log::error("The old settings could not be restored: {}", undone.error().message);
  }
  return Error{"ERR CONFIG SET failed - " + applied.error().message};
}

Status LiveConfig::rewrite() {
  if (config_.file.empty()) return Error{"ERR The server is running without a config file"};
  if (const Status written = write_file(); !written) {
    return Error{"ERR Rewriting config file: " + written.error().message};
  }
  overridden_ = overridden_by_flags(config_.file);
  if (!overridden_.empty()) {
    log::warning("The config file is rewritten, but at the next start flags will override: {}",
                 setting::joined(overridden_, ", "));
  }
  return {};
}

void LiveConfig::report(Info& info) {
  if (auto server = info.section(Section::server)) {
    server.text("config_overridden", setting::joined(overridden_, ","));
  }
}

Status LiveConfig::write_file() {
  const auto old_text = read_config_file(config_.file);
  if (!old_text) return old_text.error();
  const auto text = rewritten_config(config_, *old_text, access_.lines_for_config());
  return text ? replace_config_file(config_.file, *text) : text.error();
}

}  // namespace mayfly
