// A running node's configuration, as CONFIG reads, changes and saves it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/part.h"
#include "common/resp/request.h"
#include "common/settings/config.h"

namespace mayfly {

class AccessControl;

class LiveConfig final : public Part {
 public:
  LiveConfig(Config& config, PartList& parts, const AccessControl& access,
             std::function<Status()> reload_tls)
      : Part{Phase::reports},
        config_{config},
        parts_{parts},
        access_{access},
        reload_tls_{std::move(reload_tls)} {}

  Config& config() { return config_; }

  // These two give errors that are whole error replies.
  // Takes names and values, and changes all of those settings or none.
  Status set(Args pairs);
  // Saves the settings and users to the file that the node started from.
  Status rewrite();

  void report(Info& info) override;

 private:
  Status write_file();

  Config& config_;
  PartList& parts_;
  const AccessControl& access_;
  std::function<Status()> reload_tls_;
  // The settings that the last rewrite saved in vain, since flags override them at each start.
  std::vector<std::string> overridden_;
};

}  // namespace mayfly
