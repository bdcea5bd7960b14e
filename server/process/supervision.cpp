#include "server/process/supervision.h"

#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "common/log.h"
#include "common/text.h"
#include "server/roles/role_state.h"
#include "server/roles/shutdown.h"

namespace mayfly {

// As in Redis, a pid file that cannot be written does not stop the start.
Supervision::Supervision(const std::string& pidfile, const RoleState& role,
                         const Shutdown& shutdown)
    : Part{Phase::reports}, role_{role}, shutdown_{shutdown} {
  if (pidfile.empty()) return;
  if (std::ofstream{pidfile} << getpid() << std::endl) {
    pidfile_ = pidfile;
  } else {
    log::warning("Cannot write the pid file {}: {}", printable(pidfile),
                 std::system_category().message(errno));
  }
}

Supervision::~Supervision() {
  if (!pidfile_.empty()) unlink(pidfile_.c_str());
}

SteadyTime Supervision::advance(SteadyTime /*now*/) {
  if (!said_ready_ && !role_.loading()) {
    said_ready_ = true;
    log::notice("Ready to accept connections");
    sd_notify(0, "READY=1");
  }
  if (shutdown_.under_way() && !std::exchange(said_stopping_, true)) {
    sd_notify(0, "STOPPING=1");
  }
  return kNever;
}

}  // namespace mayfly
