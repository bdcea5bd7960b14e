// ELECTION LOGINS. Its client waits for the other members, and all other clients go on being
// served.

#include <memory>

#include "commands/command_table.h"
#include "common/text.h"
#include "replica/handshake.h"
#include "server/admin/families.h"
#include "server/clients/handler.h"
#include "server/dispatch/blocking.h"
#include "server/group/election_commands.h"
#include "server/group/login_trials.h"
#include "server/group/membership.h"
#include "store/keyspace.h"

namespace mayfly {
namespace {

void logins(Call& call, Session& session, Dialer& dialer, Blocking& blocking, Membership& group) {
  constexpr auto kPatience = 1500ms;
  if (!require_joined(call, group)) return;
  const Services& services = call.services();
  const auto trials = std::make_shared<LoginTrials>(dialer, services.clock, group.group(),
                                                    login_request(services.keyspace.settings()));
  const auto answer = [trials](Reply& reply, Blocking::Time time) {
    if (!trials->advance() && time == Blocking::Time::remains) return false;
    reply.map(trials->trials().size());
    for (const auto& trial : trials->trials()) {
      reply.bulk(trial.member);
      reply.bulk(printable(trial.outcome.value_or("it did not answer"), 256));
    }
    return true;
  };
  blocking.wait_until(session, answer, kPatience);
}

constexpr Command kCommands[] = {
    {.name = "election|logins",
     .run = inject<logins>,
     .arity = 2,
     .summary = "Logs in afresh to each other member, and gives OK or the reason for each.",
     .differs = "Not in Redis."},
};

}  // namespace

void add_logins_command(CommandTable& table) {
  table.add("server", kCommands, kNeedsSession | kAboutServer | kAdmin | kNoMulti);
}

}  // namespace mayfly
