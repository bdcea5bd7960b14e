#include "server/clients/client_connection.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/log.h"
#include "common/settings/server_settings.h"
#include "server/users/user.h"

namespace mayfly {

std::string ClientConnection::describe(SteadyTime now) const {
  using std::chrono::seconds;
  const ClientDetails is = details();
  const auto [channels, patterns, shard_channels] = is.subscriptions;
  return fmt::format(
      "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} "
      "multi={} watch={} qbuf={} qbuf-free=0 argv-mem=0 multi-mem={} rbs=0 rbp=0 obl=0 oll=0 "
      "omem={} tot-mem={} events={} cmd={} user={} redir={} resp={} lib-name={} lib-ver={}",
      id(), endpoints().remote.text(), endpoints().local.text(), endpoints().descriptor, is.name,
      count_of<seconds>(now - identity_.created), count_of<seconds>(now - is.last_active),
      is.flags.empty() ? "N" : is.flags, is.db, channels, patterns, shard_channels,
      is.queued_commands, is.watched_keys, is.unread_bytes, is.queued_bytes, is.unsent_bytes,
      is.memory, is.unsent_bytes > 0 ? "rw" : "r", is.last_command, login.user->name(), is.redirect,
      static_cast<int>(is.protocol), is.library_name, is.library_version);
}

void ClientConnection::drop(std::string_view why) {
  if (closed()) return;
  log::warning("Closing client {} at {}: {}", id(), endpoints().remote.text(), why);
  close();
}

bool ClientConnection::breaks(const OutputLimit& limit, std::size_t unsent, SteadyTime now) {
  const auto reaches = [unsent](std::int64_t bytes) {
    return bytes > 0 && std::cmp_greater_equal(unsent, bytes);
  };
  SteadyTime& since = over_soft_limit_since_;
  since = reaches(limit.soft) ? std::min(since, now) : kNever;
  return reaches(limit.hard) || (since != kNever && now - since > limit.soft_time);
}

}  // namespace mayfly
