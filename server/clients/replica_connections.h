// The connections of a node's replicas, each of which carries one of its feeds.
#pragma once

#include <list>

#include "common/part.h"
#include "primary/feeds.h"
#include "server/clients/replica_connection.h"

namespace mayfly {

class Session;

class ReplicaConnections final : public Part {
 public:
  ReplicaConnections(const ReplicaConnection::Needs& needs, Feeds& feeds)
      : Part{Phase::feeds}, needs_{needs}, feeds_{feeds} {}

  // Turns the session into a replica's connection, once it has sent its earlier replies. If
  // `still_welcome` says no by then, the connection is closed.
  void adopt(Session& session, std::optional<Feeds::Held> held,
             std::function<bool()> still_welcome);

  std::size_t size() const { return connections_.size(); }
  // Those that are not the links of the group's members, and so count against `maxclients`.
  std::size_t non_members() const;
  // Whether one of those comes from that IP address, and follows the stream.
  bool has_non_member_at(std::string_view host) const;
  // Visits those that are not closed.
  void for_each(FunctionRef<void(ClientConnection&)> visit);
  // Sends each replica all that has been appended.
  void flush();

  SteadyTime advance(SteadyTime now) override;

 private:
  void enforce_output_limit(ReplicaConnection& replica, SteadyTime now);

  ReplicaConnection::Needs needs_;
  Feeds& feeds_;
  std::list<ReplicaConnection> connections_;
};

}  // namespace mayfly
