#include "server/clients/replica_connections.h"

#include <algorithm>

#include "common/settings/settings.h"
#include "server/clients/session.h"

namespace mayfly {

void ReplicaConnections::adopt(Session& session, std::optional<Feeds::Held> held,
                               std::function<bool()> still_welcome) {
  session.give_connection_to(
      [this, &session, held = std::move(held), still_welcome = std::move(still_welcome)](
          std::unique_ptr<Connection> connection, std::string_view unread) {
        if (!connection || !still_welcome()) return;
        Feed& feed = feeds_.open(session.state.hello, held);
        connections_.emplace_back(needs_, session, std::move(connection), feed).take_input(unread);
      });
}

std::size_t ReplicaConnections::non_members() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      connections_, [](const auto& replica) { return replica.feed().hello().member.empty(); }));
}

bool ReplicaConnections::has_non_member_at(std::string_view host) const {
  return std::ranges::any_of(connections_, [host](const ReplicaConnection& replica) {
    const ReplicaHello& hello = replica.feed().hello();
    return hello.member.empty() && !hello.snapshot_only && replica.endpoints().remote.host == host;
  });
}

void ReplicaConnections::for_each(FunctionRef<void(ClientConnection&)> visit) {
  for (ReplicaConnection& replica : connections_) {
    if (!replica.closed()) visit(replica);
  }
}

void ReplicaConnections::flush() {
  feeds_.publish();
  for (ReplicaConnection& replica : connections_) replica.flush();
}

SteadyTime ReplicaConnections::advance(SteadyTime now) {
  flush();
  connections_.remove_if([&](ReplicaConnection& replica) {
    enforce_output_limit(replica, now);
    if (replica.closed()) feeds_.close(replica.feed());
    return replica.closed();
  });
  return feeds_.snapshot_can_resume() ? now : kNever;
}

// What the backlog would keep anyway costs nothing, and so does not count.
void ReplicaConnections::enforce_output_limit(ReplicaConnection& replica, SteadyTime now) {
  const Settings& settings = needs_.services.settings;
  std::size_t unsent = replica.feed().backlog() + replica.feed().unsent_blocks();
  if (std::cmp_less_equal(unsent, settings.replication.backlog_size)) unsent = 0;
  if (replica.closed() || !replica.breaks(settings.clients.replica_output, unsent, now)) return;
  ++needs_.counters.over_output_limit;
  feeds_.note_overrun(replica.feed());
  replica.drop("it passed client-output-buffer-limit");
}

}  // namespace mayfly
