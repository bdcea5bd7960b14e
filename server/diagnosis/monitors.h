// The clients that have sent MONITOR, and the line that they get for each command.
#pragma once

#include <chrono>
#include <string_view>
#include <vector>

#include "common/replication_state.h"
#include "common/resp/request.h"

namespace mayfly {

class Session;

class Monitors {
 public:
  bool empty() const { return sessions_.empty(); }
  void add(Session& session);
  void remove(Session& session);

  void show(std::chrono::system_clock::time_point time, DbIndex db, std::string_view source,
            Args args);

 private:
  std::vector<Session*> sessions_;
};

}  // namespace mayfly
