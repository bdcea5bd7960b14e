#include "server/admin/live_config.h"

#include "common/log.h"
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
  const Status written = write_file();
  return written ? written : Error{"ERR Rewriting config file: " + written.error().message};
}

Status LiveConfig::write_file() {
  const auto old_text = read_config_file(config_.file);
  if (!old_text) return old_text.error();
  const auto text = rewritten_config(config_, *old_text, access_.lines_for_config());
  return text ? replace_config_file(config_.file, *text) : text.error();
}

}  // namespace mayfly
