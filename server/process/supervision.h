// What a service manager sees of the process: its pid file, and systemd's notices.
#pragma once

#include <string>

#include "common/part.h"

namespace mayfly {

class RoleState;
class Shutdown;

class Supervision final : public Part {
 public:
  // `pidfile` is empty for none.
  Supervision(const std::string& pidfile, const RoleState& role, const Shutdown& shutdown);
  ~Supervision() override;

  SteadyTime advance(SteadyTime now) override;

 private:
  const RoleState& role_;
  const Shutdown& shutdown_;
  std::string pidfile_;  // If it was written.
  bool said_ready_ = false;
  bool said_stopping_ = false;
};

}  // namespace mayfly
