#include "server/users/login.h"

#include "server/users/user.h"

namespace mayfly {

bool Login::permits_restricted(const Command& command, Args args, DbIndex db) const {
  return authenticated ? !user->check(command, args, db) : command.has(kNoAuth);
}

}  // namespace mayfly
