#include "server/process/supervision.h"

#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "common/log.h"
#include "common/settings/settings.h"
#include "common/text.h"
#include "server/node.h"
#include "server/roles/roles.h"
#include "server/shutdown.h"

namespace mayfly {

// As in Redis, a pid file that cannot be written does not stop the start.
Supervision::Supervision(Node& node) : node_{node} {
  const std::string& path = node.settings().server.pidfile;
  if (path.empty()) return;
  if (std::ofstream{path} << getpid() << std::endl) {
    pidfile_ = path;
  } else {
    log::warning("Cannot write the pid file {}: {}", printable(path),
                 std::system_category().message(errno));
  }
}

Supervision::~Supervision() {
  if (!pidfile_.empty()) unlink(pidfile_.c_str());
}

SteadyTime Supervision::advance(SteadyTime /*now*/) {
  if (!said_ready_ && !node_.roles().loading()) {
    said_ready_ = true;
    log::notice("Ready to accept connections");
    sd_notify(0, "READY=1");
  }
  if (node_.shutdown().under_way() && !std::exchange(said_stopping_, true)) {
    sd_notify(0, "STOPPING=1");
  }
  return kNever;
}

}  // namespace mayfly
