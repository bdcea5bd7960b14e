#include "server/failover/election_commands.h"

#include "commands/command_table.h"
#include "server/admin/families.h"
#include "server/clients/session.h"
#include "server/failover/membership.h"
#include "server/node.h"
#include "server/roles/roles.h"

namespace mayfly {
namespace {

void link(Call& call) {
  if (Membership* membership = joined_group(call)) {
    membership->accept_link(Session::of(call).take_connection());
  }
}

void force(Call& call) {
  if (Membership* membership = joined_group(call)) reply_with(call, membership->force_election());
}

constexpr Command kCommands[] = {
    {.name = "election|link",
     .run = link,
     .arity = 2,
     .flags = kAllowBusy,
     .summary = "A member opens the connection that carries its votes and heartbeats.",
     .differs = "Not in Redis."},
    {.name = "election|force",
     .run = force,
     .arity = 2,
     .summary = "Lets the majority that is present elect a primary, though it may have lost data.",
     .differs = "Not in Redis."},
};

}  // namespace

Membership* joined_group(Call& call) {
  Membership* membership = Session::of(call).node().roles().group();
  if (membership != nullptr && membership->joined()) return membership;
  call.reply().error(membership == nullptr
                         ? "ERR This node is in no failover group: see failover-peers"
                         : "LOADING Redis is loading the dataset in memory");
  return nullptr;
}

void reply_with(Call& call, const Status& status) {
  status ? call.reply().ok() : call.reply().error("ERR " + status.error().message);
}

void add_election_commands(CommandTable& table) {
  table.add("server", kCommands, kNeedsSession | kAboutServer | kAdmin | kNoMulti);
}

}  // namespace mayfly
