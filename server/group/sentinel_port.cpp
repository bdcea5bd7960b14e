#include "server/group/sentinel_port.h"

#include <fmt/core.h>

#include <algorithm>

#include "commands/command_table.h"
#include "common/info.h"
#include "common/part.h"
#include "server/access/access_control.h"
#include "server/clients/handler.h"
#include "server/group/membership.h"
#include "server/group/sentinel_events.h"

namespace mayfly {
namespace {

// With no password any is taken, since some libraries send the data's password to Sentinels too.
void auth(Call& call, Session& session, AccessControl& access) {
  if (call.argc() > 3) return call.reply().error(kSyntaxError);
  const auto name = call.argc() == 3 ? call.arg(1) : kDefaultUser;
  const bool accepted = access.log_in(session, name, call.args().back());
  accepted ? call.reply().ok() : call.reply().error(kWrongPassword);
}

void role(Call& call, Membership& group) {
  call.reply().array(2);
  call.reply().bulk("sentinel");
  call.reply().bulks(std::array{group.group().name});
}

// The port may be open to clients that the data is closed to, so this says nothing of the data or
// of the machine.
std::string server_section(const Session& session, PartList& parts) {
  constexpr std::string_view kServer[] = {"server"};
  Info all{kServer};
  parts.report(all);
  std::string text = "# Server\r\n";
  for (const auto* name :
       {"redis_version", "server_name", "mayfly_version", "run_id", "uptime_in_seconds"}) {
    text += fmt::format("{}:{}\r\n", name, all.find(name)->value);
  }
  return text +
         fmt::format("redis_mode:sentinel\r\ntcp_port:{}\r\n", session.endpoints().local.port);
}

std::string sentinel_section(const Session& session, const Membership& group) {
  const auto primary = group.last_primary();
  std::string text =
      fmt::format("# Sentinel\r\nsentinel_masters:{}\r\nsentinel_tilt:0\r\n", primary ? 1 : 0);
  if (!primary) return text;
  const election::GroupStatus& status = group.status();
  return text + fmt::format("master0:name={},status={},address={},slaves={},sentinels={}\r\n",
                            status.group, status.primary ? "ok" : "odown",
                            address_of(status.members[*primary], side_of(session)).text(),
                            status.members.size() - 1, status.members.size());
}

void info(Call& call, Session& session, PartList& parts, Membership& group) {
  const auto wanted = [&call](std::string_view section) {
    return call.argc() == 1 || std::ranges::any_of(call.args().subspan(1), [&](auto name) {
             const std::string word = lower_case(name);
             return word == section || word == "default" || word == "all" || word == "everything";
           });
  };
  std::string text = wanted("server") ? server_section(session, parts) : "";
  if (wanted("sentinel")) text += (text.empty() ? "" : "\r\n") + sentinel_section(session, group);
  call.reply().verbatim(text);
}

struct Row {
  std::string_view name;
  void (*run)(Call& call) = nullptr;  // If it differs from the data port's.
};

// The port has these, and all of SENTINEL.
constexpr Row kRows[] = {
    {"auth", inject<auth>},
    {"role", inject<role>},
    {"info", inject<info>},
    {"hello"},
    {"ping"},
    {"quit"},
    {"client|id"},
    {"client|getname"},
    {"client|setname"},
    {"client|setinfo"},
    {"subscribe"},
    {"unsubscribe"},
    {"psubscribe"},
    {"punsubscribe"},
};

}  // namespace

// A Sentinel holds no data, so it answers while the node loads or has lost its primary.
SentinelCommands::SentinelCommands(const CommandTable& table) {
  for (const Command& command : table.rows()) {
    const auto row = std::ranges::find(kRows, command.name, &Row::name);
    const bool listed = row != std::end(kRows);
    if (!listed && command.group != "sentinel") continue;
    Command& own = rows_.emplace(command.id, command).first->second;
    own.flags |= kLoading | kStale;
    if (listed && row->run != nullptr) own.run = row->run;
  }
}

const Command* SentinelCommands::in_place_of(const Command& command) const {
  const auto found = rows_.find(command.id);
  return found == rows_.end() ? nullptr : &found->second;
}

}  // namespace mayfly
