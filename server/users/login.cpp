#include "server/users/login.h"

#include "server/users/user.h"

namespace mayfly {

bool Login::permits_restricted(const Command& command, Args args) const {
  return authenticated ? !user->check(command, args) : command.has(kNoAuth);
}

}  // namespace mayfly
