// Who a connection is logged in as.
#pragma once

#include <memory>

#include "commands/command.h"
#include "common/replication_state.h"

namespace mayfly {

class User;

// AccessControl keeps it up to date.
struct Login {
  // Whether the request may run. It counts and logs nothing.
  bool permits(const Command& command, Args args, DbIndex db = 0) const {
    return !restricted || permits_restricted(command, args, db);
  }
  bool permits_restricted(const Command& command, Args args, DbIndex db) const;

  std::shared_ptr<const User> user;
  bool authenticated = false;
  bool restricted = true;  // Some request might be refused.
};

}  // namespace mayfly
