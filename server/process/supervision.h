// What a service manager sees of the process: its pid file, and systemd's notices.
#pragma once

#include <string>

#include "common/part.h"

namespace mayfly {

class Node;

class Supervision final : public Part {
 public:
  explicit Supervision(Node& node);
  ~Supervision() override;

  SteadyTime advance(SteadyTime now) override;

 private:
  Node& node_;
  std::string pidfile_;  // If it was written.
  bool said_ready_ = false;
  bool said_stopping_ = false;
};

}  // namespace mayfly
